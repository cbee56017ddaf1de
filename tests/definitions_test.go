package tests

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestATaskIsPutWithItsDefaultsAndReadBack(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	url := harness.DeadURL(t)

	created := s.Put("/v1/tasks/work", `{"url":"`+url+`"}`).Expect(http.StatusCreated).Body

	require.JSONEq(t, `{"name":"work","url":"`+url+`","retries":0,"timeout":30,"backoff":{"base":1,"cap":60},
		"no_retry_statuses":[],"side_effect":false,"idempotent":false,"headers":{},
		"arrays":"indexed","response":"auto","model_path":null,"auth":null,"tls":null,
		"method":"POST","encoding":"json","usage_path":null,"signing_secret":null,"mode":"sync",
		"heartbeat_timeout":null,"concurrency":null,"rate":null,"paused":false,
		"lane":null,"lane_concurrency":null,"lane_rate":null,"retry_for":null,"breaker":null}`, created)
	require.Equal(t, created, s.Get("/v1/tasks/work").Body)
	require.JSONEq(t, `{"tasks":[`+created+`]}`, s.Get("/v1/tasks").Body)
	require.Contains(t, s.Put("/v1/tasks/work", `{"url":"`+url+`","retries":3}`).Expect(200).Body, `"retries":3`)
	require.Equal(t, created, s.Put("/v1/tasks/work", created).Expect(http.StatusOK).Body, "what GET shows can be put")
}

func TestADeletedTaskIsUnknown(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	putCall(s.Client, "work", harness.DeadURL(t), `"retries":5`)
	retrying := s.StartRun("work", "1")
	s.AwaitEvents(retrying.ID, "TaskAttemptFailed", 1)

	s.Delete("/v1/tasks/work").Expect(http.StatusNoContent)

	require.Equal(t, "UnknownTaskError", s.Get("/v1/tasks/work").Problem(http.StatusNotFound).Code)
	s.Delete("/v1/tasks/work").Problem(http.StatusNotFound)
	requireFailure(t, "UnknownTaskError", s.Execute("work", "1"), "work")
	requireFailure(t, "UnknownTaskError", s.Settle(retrying.ID), "work")
}

func TestAWorkflowsVersionIsTheHashOfItsSource(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	one, two := script(`return 1;`), script(`return 2;`)

	created := s.Put("/v1/workflows/flow", one, "Content-Type: text/javascript").Expect(http.StatusCreated).Body
	require.Equal(t, created, s.Get("/v1/workflows/flow").Body)
	require.Equal(t, created, s.Put("/v1/workflows/flow", created).Expect(http.StatusOK).Body)
	require.JSONEq(t, `{"workflows":[`+created+`]}`, s.Get("/v1/workflows").Body)
	s.PutWorkflow("flow", two)

	var list struct{ Versions []harness.Workflow }
	s.Get("/v1/workflows/flow/versions").Expect(http.StatusOK).Decode(&list)
	require.Equal(t, []harness.Workflow{
		{Name: "flow", CodeVersion: "src:" + digest(two)[:16], Source: two},
		{Name: "flow", CodeVersion: "src:" + digest(one)[:16], Source: one},
	}, list.Versions)
	requireResult(t, "2", s.Execute("flow", "null"))

	s.PutWorkflow("flow", one)
	s.Restart()
	requireResult(t, "1", s.Execute("flow", "null"))
}

func TestStepsAreShorthandForASource(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutTask("echo", harness.NewHandler(t).URL)

	steps := s.PutSteps("short", "echo", "echo")

	require.Equal(t, []string{"echo", "echo"}, steps.Steps)
	require.Equal(t, steps.CodeVersion, s.PutWorkflow("long", steps.Source).CodeVersion)
	requireResult(t, "7", s.Execute("long", "7"))
}

func TestATasksCredentialsAreSentButMaskedAndAMaskCannotBePutBack(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t)
	url := strings.Replace(h.URL, "//", "//ann:"+secret+"@", 1) + "/pay?api_key=" + secret + "&page=2"
	putCall(s.Client, "in_url", url)
	putCall(s.Client, "in_header", h.URL, `"headers":{"X-Anything":"`+secret+`"}`)

	for _, name := range []string{"in_url", "in_header"} {
		shown := s.Get("/v1/tasks/" + name).Expect(http.StatusOK).Body
		require.NotContains(t, shown, secret)
		require.Contains(t, shown, mask)
		s.Put("/v1/tasks/"+name, shown).Problem(422)
		requireResult(t, "1", s.Execute(name, "1"))
	}

	require.Contains(t, s.Get("/v1/tasks/in_url").Body, "page=2")
	requests := h.Requests()
	require.Equal(t, secret, requests[0].URL.Query().Get("api_key"))
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte("ann:"+secret))
	require.Equal(t, basic, requests[0].Header.Get("Authorization"))
	require.Equal(t, secret, requests[1].Header.Get("X-Anything"))
}

func TestASecretReferenceIsFilledOnlyWhenSending(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Env("SATAY_SECRET_PAY="+secret, "OTHER=out-of-reach", "SATAY_LOG_LEVEL=debug"))
	h := harness.NewHandler(t)
	putCall(s.Client, "pay", h.URL, `"headers":{"Authorization":"Bearer ${secret:PAY}","X-Text":"${OTHER} $OTHER"}`)

	requireResult(t, "1", s.Execute("pay", "1"))

	require.Equal(t, "Bearer "+secret, h.Requests()[0].Header.Get("Authorization"))
	require.Equal(t, "${OTHER} $OTHER", h.Requests()[0].Header.Get("X-Text"))
	require.Contains(t, s.Get("/v1/tasks/pay").Body, "${secret:PAY}")

	refused := s.Put("/v1/tasks/pay", `{"url":"`+h.URL+`","headers":{"Authorization":"${secret:OTHER}"}}`)
	require.Contains(t, refused.Problem(422).Detail, "SATAY_SECRET_OTHER")

	s.Stop()
	s.Restart(harness.Env("SATAY_SECRET_PAY="))
	requireFailure(t, "MissingSecretError", s.Execute("pay", "1"), "SATAY_SECRET_PAY")
	require.Equal(t, 1, h.Count())
	s.Stop()
	require.NotContains(t, s.Log(), secret)
}

func TestTheLongestNameOfEveryAllowedCharacterCanBeCalled(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t)
	name := "_Az09.-" + strings.Repeat("n", 121)
	putCall(s.Client, name, h.URL)

	requireResult(t, "1", s.Execute(name, "1"))

	require.Equal(t, name+":0", h.Requests()[0].Identity())
	s.Put("/v1/tasks/"+name+"n", `{"url":"`+h.URL+`"}`).Problem(http.StatusUnprocessableEntity)
	s.Put("/v1/workflows/"+name+"n", `{"steps":["`+name+`"]}`).Problem(http.StatusUnprocessableEntity)
}
