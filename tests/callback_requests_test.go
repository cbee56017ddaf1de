package tests

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestABadCallbackIsRefusedWithItsCauseAndLosesNothing(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	url := "/v1/callbacks/" + awaitCallback(t, s.Client, "r")

	for body, cause := range map[string]string{
		``: "exactly one of",
		`{"result":1,"error":{"type":"E"},"attempt":1}`: "exactly one of",
		`{"error":{"type":"E"}}`:                        "Satay-Attempt",
		`{"error":{"type":"\n"},"attempt":1}`:           "blank",
		`{"error":{"type":"E"},"attempt":0}`:            "attempt",
		`{"result":1,"usage":7}`:                        "an object or an array",
		`{"resutl":1}`:                                  `did you mean "result"`,
	} {
		require.Contains(t, s.Post(url, body).Problem(http.StatusUnprocessableEntity).Detail, cause)
	}
	s.Post(url, `{"error":{"type":"E"},"attempt":2}`).Problem(http.StatusConflict)
	require.Equal(t, "awaiting_callback", s.Tree("r").Nodes[0].Status)

	s.Post(url, `{"result":null,"usage":{"n":1.50}}`, `Satay-Usage: [{"n":1}]`, "Satay-Usage: junk").Expect(http.StatusOK)

	requireResult(t, "null", s.Result("r"))
	var call struct{ Usage json.RawMessage }
	s.Get("/v1/runs/r/tasks/long:0").Decode(&call)
	require.Equal(t, `[{"queued":1},{"n":1},{"n":1.50}]`, string(call.Usage))
}

func TestTheUnusedMemberOfACallbackMayBeNull(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	for id, body := range map[string]string{
		"failed":    `{"result": null, "error": {"type": "Jammed", "message": null}, "attempt": 1, "usage": null}`,
		"completed": `{"result": null, "error": null, "attempt": null}`,
	} {
		s.Post("/v1/callbacks/"+awaitCallback(t, s.Client, id), body).Expect(http.StatusOK)
	}

	requireFailure(t, "Jammed", s.Result("failed"))
	requireResult(t, "null", s.Result("completed"))
}

func TestACallbacksErrorIsCleanedAndCanForbidRetries(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	url := "/v1/callbacks/" + awaitCallback(t, s.Client, "r", `"retries":5`)
	message := harness.Quote("got\x1b\n" + `{"password":"` + secret + `"} ` + strings.Repeat("é", 5000))

	s.Post(url, `{"attempt":1,"error":{"type":"Bad\u0000Card","message":`+message+`}}`, "Satay-Retry: never").
		Expect(http.StatusOK)

	run := s.Result("r")
	requireFailure(t, "Bad Card", run, `got  {"password":"`+mask+`"} é`, "é…")
	require.LessOrEqual(t, len(run.Error.Message), 1000)
	require.Len(t, s.Events("r").Of("TaskAttemptStarted"), 1)
}

func TestALargeCallbackIsReadOnlyOnceItsTokenIsKnown(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	url := "/v1/callbacks/" + awaitCallback(t, s.Client, "r")
	result := harness.Quote(strings.Repeat("x", 100<<10))

	// Had these bodies been read, they would have been refused as broken.
	s.Post("/v1/callbacks/unknown", `{"result":`+result).Problem(http.StatusNotFound)
	s.Post("/v1/callbacks/unknown", "{}", "Content-Encoding: gzip").Problem(http.StatusNotFound)
	s.Post(url, `{"result":`+result).Problem(http.StatusBadRequest)

	s.Post(url, `{"result":`+result+`}`).Expect(http.StatusOK)
	requireResult(t, result, s.Result("r"))
}

func TestWithoutAuthOnlyCallbacksAreServedUnderThePublicName(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flags("--no-auth", "--public-url", "https://satay.example"))
	url := "/v1/callbacks/" + awaitCallback(t, s.Client, "r")

	s.Get("/v1/runs/r", "Host: satay.example").Problem(http.StatusForbidden)
	s.Post(url+"/heartbeat", "", "Host: satay.example").Expect(http.StatusOK)
	s.Post(url, `{"result":1}`, "Host: satay.example").Expect(http.StatusOK)

	requireResult(t, "1", s.Result("r"))
}

func TestWithWriteRedactionACallbackLosesTheSecretsThatItsRequestCarried(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, onSQLite, writeRedaction, harness.Env("SATAY_SECRET_PAY="+secret))
	const literal = "literal-key-5c1e"
	headers := `"headers":{"X-Pay":"${secret:PAY}","X-Auth":"Bearer ` + literal + `"}`
	echo := func(runID, body string) string {
		token := awaitCallback(t, s.Client, runID, headers, `"retries":0`)
		body = strings.ReplaceAll(body, "§", secret+" "+token)
		s.Post("/v1/callbacks/"+token, body, `Satay-Usage: {"for":"`+secret+`"}`).Expect(http.StatusOK)
		return token
	}

	first := echo("failed", `{"error":{"type":"Denied","message":"bad § `+literal+`"},"attempt":1,"usage":{"a":"§"}}`)
	second := echo("completed", `{"result":"got §"}`)

	requireFailure(t, "Denied", s.Result("failed"), "bad "+mask+" "+mask+" "+mask)
	requireResult(t, `"got `+mask+" "+mask+`"`, s.Result("completed"))
	s.Kill()
	for _, hidden := range []string{secret, first, second} {
		require.Empty(t, filesWith(t, s, hidden))
		require.NotContains(t, s.Log(), hidden)
	}
}
