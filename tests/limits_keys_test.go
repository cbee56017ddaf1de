package tests

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// requireKeys requires that one text is taken and the others refused, in every place where a key or a label goes.
func requireKeys(t *testing.T, s *harness.Server, taken string, refused ...string) {
	t.Helper()
	s.PutTask("echo", harness.NewHandler(t).URL)
	s.PutWorkflow("flow", script(`return 1;`))
	for _, place := range []struct{ path, body string }{
		{"/v1/runs", `{"workflow":"flow","idempotency_key":?}`},
		{"/v1/runs", `{"workflow":"flow","labels":{?:"a"}}`},
		{"/v1/runs", `{"workflow":"flow","labels":{"a":?}}`},
		{"/v1/events", `{"event_type":"a","key":?}`},
	} {
		send := func(key string) *harness.Response {
			return s.Post(place.path, strings.Replace(place.body, "?", harness.Quote(key), 1))
		}
		for _, key := range refused {
			send(key).Problem(http.StatusUnprocessableEntity)
		}
		send(taken).Expect(http.StatusCreated, http.StatusAccepted)
	}
	for _, body := range []string{
		`await tasks.echo(1, { key: input });`,
		`await ctx.workflows.flow(1, { key: input });`,
		`await ctx.map(tasks.echo, [1], { key: () => input });`,
		`await ctx.waitForEvent("b", { key: input, timeout: 0 });`,
	} {
		s.PutWorkflow("keyed", script(body))
		for _, key := range refused {
			run := s.Execute("keyed", harness.Quote(key))
			require.Regexp(t, "--max-key-size|control character", run.Error.Message, "%s with %q", body, key)
		}
		requireResult(t, "null", s.Execute("keyed", harness.Quote(taken)))
	}
}

func TestAKeyOrLabelIsMeasuredInBytes(t *testing.T) {
	t.Parallel()
	requireKeys(t, cappedServer(t), strings.Repeat("日", 85), strings.Repeat("é", 128))
}

func TestAKeyOrLabelHoldsNoControlCharacter(t *testing.T) {
	t.Parallel()
	requireKeys(t, cappedServer(t), "a b~", "a\x00b", "a\tb", "a\nb", "a\x1fb", "a\x7fb", "a\u0085b")
}

func TestFlagsMoveTheLimitsOfKeysChildrenAndMaps(t *testing.T) {
	t.Parallel()
	s := cappedServer(t, "--max-key-size", "300", "--max-child-depth", "2", "--max-map-items", "3")
	s.PutWorkflow("deep", script(`if (input > 0) await ctx.workflows.deep(input - 1);`))
	s.PutWorkflow("wide", script(`await ctx.map(() => 1, Array(input).keys(), { key: String });`))

	requireKeys(t, s, strings.Repeat("k", 300), strings.Repeat("k", 301))
	requireResult(t, "null", s.Execute("deep", "2"))
	requireFailure(t, "LimitExceededError", s.Execute("deep", "3"), "--max-child-depth")
	requireResult(t, "null", s.Execute("wide", "3"))
	requireFailure(t, "LimitExceededError", s.Execute("wide", "4"), "--max-map-items")
}
