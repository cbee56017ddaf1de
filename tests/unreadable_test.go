package tests

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

const (
	pdf = "%PDF-1.7\n%\xe2\xe3\xcf\xd3\n\x00"
	// chargeUntilPaid takes any error for a decline.
	chargeUntilPaid = `for (let card = 0; card < 3; card++) try { return await tasks.charge(card); } catch {}`
	okHead          = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n"
)

// onTheWire answers with exactly these bytes, and closes the connection.
func onTheWire(answer string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(conn, answer) // The service may have hung up.
			_ = conn.Close()
		}
	}
}

func TestAWhole2xxIsNeverSentAgain(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flags("--max-value-size", "64KiB"))
	s.PutWorkflow("pay", script(chargeUntilPaid))
	const invalid, tooLarge = "InvalidResponseError", "PayloadTooLargeError"
	for name, test := range map[string]struct {
		reply     http.HandlerFunc
		errorType string
	}{
		"text":           {harness.OK("OK"), ""},
		"pdf":            {harness.OK(pdf), invalid},
		"pdf_in_charset": {harness.OK(pdf, "Content-Type: application/pdf; charset=ISO-8859-1"), invalid},
		"other_coding":   {harness.OK("abc", "Content-Encoding: br"), invalid},
		"not_gzip":       {harness.OK("OK", "Content-Encoding: gzip"), invalid},
		"bad_header":     {onTheWire(okHead + "Warning in line 3\r\n\r\n1"), invalid},
		"long_header":    {harness.OK("1", "X-Debug: "+strings.Repeat("a", 300<<10)), invalid},
		"too_large":      {harness.OK(sized(64<<10 + 1)), tooLarge},
		"too_deep":       {harness.OK(nested(201)), tooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			c, h := s.In(t), harness.NewHandler(t, test.reply)
			c.PutTask("charge", h.URL, `"retries":2`, quickBackoff)

			run := c.Execute("pay", "null")

			require.Equal(t, 1, h.Count())
			if test.errorType == "" {
				requireResult(t, `"OK"`, run)
				return
			}
			requireFailure(t, test.errorType, run, "charge:0 got HTTP 200")
			require.Equal(t, []string{"TaskAttemptStarted", "TaskAttemptFailed", "WorkflowFailed"}, c.Events(run.ID).Types()[2:])
		})
	}
}

func TestAnUnreadableAnswerIsSentAgainByNoParentAndByARetryOnlyWithForce(t *testing.T) {
	t.Parallel()
	s, h := harness.Start(t), harness.NewHandler(t, harness.OK(pdf), harness.OK(`"paid"`))
	putCall(s.Client, "charge", h.URL)

	run := execute(s.Client, "pay", strings.Replace(chargeUntilPaid, "tasks.", "ctx.workflows.", 1))
	refused := s.Post("/v1/runs/"+run.ID+"/retry", "").Problem(http.StatusConflict)

	requireFailure(t, "InvalidResponseError", run, "charge:0 got HTTP 200")
	require.Contains(t, refused.Detail, "its work is done")
	require.Equal(t, 1, h.Count())
	requireResult(t, `"paid"`, s.Retry(run.ID, `"force":true`))
	require.Equal(t, h.Requests()[0].Key(), h.Requests()[1].Key())
}

func TestAnAnswerThatIsKnownToBeCutOffFailsOnlyItsAttempt(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	zipped := gzipped(t, `{"a":1}`)
	for name, answer := range map[string]string{
		"in_a_header":    okHead + "Content-Le",
		"by_length":      okHead + "Content-Length: 9\r\n\r\n12",
		"by_chunks":      okHead + "Transfer-Encoding: chunked\r\n\r\n2\r\n12\r\n",
		"gzip_by_length": okHead + "Content-Encoding: gzip\r\nContent-Length: 99\r\n\r\n" + zipped[:15],
		"by_gzip":        okHead + "Content-Encoding: gzip\r\n\r\n" + zipped[:15],
		"by_json":        okHead + "\r\n" + `{"a":"caf` + "\xc3",
	} {
		t.Run(name, func(t *testing.T) {
			c, h := s.In(t), harness.NewHandler(t, onTheWire(answer), onTheWire(okHead+"\r\n7"))
			putCall(c, name, h.URL, `"retries":1`, quickBackoff)

			run := c.Execute(name, "null")

			requireResult(t, "7", run)
			require.Equal(t, "ConnectionError", c.Events(run.ID).Of("TaskAttemptFailed")[0].Payload.Error.Type)
		})
	}
}

func TestAnUnreadableAnswerDuringAGracefulCancelLetsOtherBranchesCleanUp(t *testing.T) {
	t.Parallel()
	s, gate := harness.Start(t), harness.NewGate()
	refund, release := harness.NewHandler(t, harness.OK(pdf)), harness.NewHandler(t, gate.Then(harness.Echo))
	s.PutTask("refund", refund.URL, `"retries":2`, quickBackoff)
	s.PutTask("release", release.URL)
	s.PutWorkflow("saga", script(`
		const shield = { shield: true };
		await Promise.all([
			ctx.sleep(3600).catch(() => tasks.refund(1, shield).catch(() => tasks.refund(2, shield))),
			ctx.sleep(3600).catch(async () => { await tasks.release(1, shield); await tasks.release(2, shield); }),
		]);`))
	id := s.StartRun("saga", "null").ID

	s.Post("/v1/runs/"+id+"/cancel", `{"graceful":true}`).Expect(http.StatusOK, http.StatusAccepted)
	s.AwaitEvents(id, "TaskAttemptFailed", 1)
	s.Restart()
	gate.Open()

	run := s.Result(id)
	require.Equal(t, []string{"cancelled", "InvalidResponseError"}, []string{run.Status, run.Error.Type})
	require.Equal(t, 1, refund.Count())
	require.Len(t, s.Events(id).Of("TaskCompleted"), 2)
}
