package tests

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestEveryOperationWithABodyReadsItAsJSONAndRefusesAnUnknownFieldByName(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	checked := 0
	for path, item := range harness.Spec(t).Paths.Map() {
		for method, operation := range item.Operations() {
			if operation.RequestBody == nil || strings.Contains(path, "/callbacks/") || path == "/hooks/{name}" {
				continue
			}
			checked++
			path := strings.NewReplacer("{", "", "}", "").Replace(path)

			response := s.Do(method, path, "\ufeff"+`{"stray":"`+secret+`"}`,
				"Content-Type: application/x-www-form-urlencoded")

			require.Contains(t, response.Problem(http.StatusUnprocessableEntity).Detail, "stray", "%s", response)
			require.NotContains(t, response.Body, secret)
		}
	}
	require.GreaterOrEqual(t, checked, 9)
}

func TestRefusalsOfReadsForksAndRepeatsEchoNoValue(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	putCall(s.Client, "work", harness.NewHandler(t, harness.Fail("Down", "no")).URL)
	s.Execute("work", harness.Quote(secret), `"run_id":"source"`, `"idempotency_key":"`+secret+`"`)
	const run = "/v1/runs/source"

	for _, response := range []*harness.Response{
		s.Get("/v1/runs?status=" + secret),
		s.Get("/v1/runs?label=" + secret),
		s.Get("/v1/runs?cursor=" + secret + "."),
		s.Get("/v1/runs?retried=" + secret),
		s.Get("/v1/runs?finished_before=" + secret),
		s.Get(run + "/events?limit=" + secret),
		s.Get(run+"/events/stream", "Last-Event-ID: "+secret),
		s.Get(run + "/tasks/work:key:" + secret),
		s.Post(run+"/fork", `{"before_task":"`+secret+`"}`),
		s.Post(run+"/fork", `{"before_task":"work","before_key":"`+secret+`"}`),
		s.Post(run+"/retry", `{"code_version":"`+secret+`"}`),
		s.Post(run+"/events", harness.EventBody(secret, harness.Quote(secret))),
		s.Post("/v1/retries", `{"filter":{"finished_after":"`+secret+`"}}`),
		s.Post("/v1/runs", harness.StartBody("work", `["`+secret+`"]`), "Idempotency-Key: "+secret),
	} {
		response.Problem(http.StatusNotFound, http.StatusConflict, http.StatusUnprocessableEntity)
		require.NotContains(t, response.Body, secret)
	}
}

func TestTheKeyOfAForkOrAnEventIsTheSameQuotedOrBare(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	source := s.Cancel(park(s.Client, "flow", `return ctx.waitForEvent("go");`)).ID
	const bare, quoted = "Idempotency-Key: k 1", `Idempotency-Key: "k 1"`

	fork := s.Post("/v1/runs/"+source+"/fork", "", bare).Expect(http.StatusCreated).Run().ID
	s.Post(harness.EventsPath(fork), harness.EventBody("go", "1"), bare).Expect(http.StatusAccepted)

	require.Equal(t, fork, s.Post("/v1/runs/"+source+"/fork", "", quoted).Expect(http.StatusOK).Run().ID)
	repeat := s.Post(harness.EventsPath(fork), harness.EventBody("go", "1"), quoted).Expect(http.StatusAccepted)
	require.Contains(t, repeat.Body, `"repeated":true`)
	requireResult(t, "1", s.Result(fork))
}

func TestTheLongestRunIDOfEveryAllowedCharacterNamesItsRunAndItsCalls(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t)
	putCall(s.Client, "work", h.URL)
	id := "0aZ_.:-" + strings.Repeat("r", 121)

	response := s.Post("/v1/runs"+harness.Wait, harness.StartBody("work", "1", `"run_id":"`+id+`"`))

	requireResult(t, "1", s.Get(response.Header.Get("Location")).Run())
	require.Equal(t, []string{digest(id, "work", "0")}, keysSentBy(h, id))
	for _, bad := range []string{"", "_a", ".a", ":a", "-a", "a b", "a/b", "é", `a\n`} {
		s.Post("/v1/runs", harness.StartBody("work", "1", `"run_id":"`+bad+`"`)).Problem(http.StatusUnprocessableEntity)
	}
}
