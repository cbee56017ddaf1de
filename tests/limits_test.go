package tests

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// sized is a JSON string whose text is n bytes.
func sized(n int) harness.Raw { return `"` + strings.Repeat("x", n-2) + `"` }

func labels(n int) string {
	members := make([]string, n)
	for i := range members {
		members[i] = fmt.Sprintf(`"l%d":"v"`, i)
	}
	return `"labels":` + harness.Object(members...)
}

func TestARequestPastADefaultLimitIsRefusedWithTheLimitsName(t *testing.T) {
	t.Parallel()
	source := harness.Quote("export default () => 1;//" + strings.Repeat("x", 1<<20))
	requireRefused(t, cappedServer(t), map[string]badRequest{
		"value size":  badStart(`"input":`+sized(16<<20+1), 413, "--max-value-size"),
		"value depth": badStart(`"input":`+nested(201), 422, "--max-value-depth"),
		"abyss":       badStart(`"input":`+nested(1_000_000), 422, "--max-value-depth"),
		"key":         badStart(`"idempotency_key":`+sized(258), 422, "--max-key-size"),
		"label":       badStart(`"labels":{"a":`+sized(258)+`}`, 422, "--max-key-size"),
		"labels":      badStart(labels(33), 422, "--max-labels"),
		"source":      {"PUT /v1/workflows/work", `{"source":` + source + `}`, 413, "--max-source-size"},
	})
}

func TestSizesCountAfterDecompression(t *testing.T) {
	t.Parallel()
	s := cappedServer(t, "--max-value-size", "64KiB")
	const gzip = "Content-Encoding: gzip"
	for name, reply := range map[string]http.HandlerFunc{
		"plain": harness.OK(sized(64<<10 + 1)), "compressed": harness.OK(gzipped(t, sized(8<<20)), gzip),
	} {
		h := harness.NewHandler(t, reply)
		putCall(s.Client, name, h.URL, `"retries":3`, quickBackoff)

		requireFailure(t, "PayloadTooLargeError", s.Execute(name, "1"), "--max-value-size")
		require.Equal(t, 1, h.Count(), "a result that is too large is not retried")
	}

	s.Post("/v1/runs", gzipped(t, harness.StartBody("plain", sized(8<<20))), gzip).Problem(413)
}

func TestRunawayCodeFailsItsOwnRunOnlyAndIsNotRunAgain(t *testing.T) {
	t.Parallel()
	// Each case has a limit that it is sure to reach first, however slow the machine is.
	short, small := []string{"--script-timeout", "1s"}, []string{"--script-timeout", "50s", "--max-script-memory", "8MiB"}
	for name, test := range map[string]struct {
		flags       []string
		body, names string
	}{
		"loop":          {short, `for (;;) try { for (;;); } catch {}`, "--script-timeout"},
		"promise chain": {short, `for (;;) await null;`, ""},
		"regexp":        {short, `/(a+)+b/.test("a".repeat(100));`, "--script-timeout"},
		"recursion":     {small, `const f = (n) => f(n + 1) + 1; f(0);`, "stack"},
		"objects":       {small, `for (const all = []; ; ) all.push({ n: all.length });`, "--max-script-memory"},
		"strings":       {small, `for (const all = []; ; ) all.push("x".repeat(1e6));`, "--max-script-memory"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := cappedServer(t, test.flags...)
			gate := harness.NewGate()
			h := harness.NewHandler(t, gate.Then(harness.Echo))
			putCall(s.Client, "work", h.URL, `"timeout":600`)
			bystander := s.StartRun("work", "1")
			h.Await(1)

			run := execute(s.Client, "runaway", test.body)

			requireFailure(t, "LimitExceededError", run, test.names)
			gate.Open()
			requireResult(t, "1", s.Result(bystander.ID))
			journal := s.Events(run.ID)
			s.Restart()
			requireResult(t, "2", s.Execute("work", "2"))
			require.Equal(t, journal, s.Events(run.ID))
		})
	}
}

func TestWorkflowCodeMayCatchItsOwnOverflow(t *testing.T) {
	t.Parallel()
	s := cappedServer(t, "--script-timeout", "50s", "--max-script-memory", "8MiB")

	for _, statement := range []string{`const f = () => f() + 1; f();`, `new Uint8Array(64e6);`} {
		requireResult(t, `"caught"`, execute(s.Client, "flow", `try {`+statement+`} catch { return "caught"; }`))
	}
}

func TestARunFailsAtTheLimitsOfItsJournalAndItsValues(t *testing.T) {
	t.Parallel()
	s := cappedServer(t, "--max-events", "30", "--max-value-size", "1000", "--max-value-depth", "5")
	s.PutTask("echo", harness.NewHandler(t).URL)
	s.PutTask("dead", harness.DeadURL(t), `"retries":1000000`, quickBackoff)
	for _, test := range []struct{ body, names string }{
		{`for (;;) await tasks.echo(1);`, "--max-events"},
		{`await tasks.dead(1);`, "--max-events"},
		{`await Promise.all(Array.from({ length: 100 }, () => tasks.echo(1)));`, "--max-events"},
		{`return "x".repeat(1000);`, "--max-value-size"},
		{`return [[[[[[]]]]]];`, "--max-value-depth"},
	} {
		run := execute(s.Client, "flow", test.body)

		requireFailure(t, "LimitExceededError", run, test.names)
		require.LessOrEqual(t, len(s.Events(run.ID)), 30, test.body)
	}
}
