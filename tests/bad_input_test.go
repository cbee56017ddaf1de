package tests

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// badRequest is a request, as "METHOD path" and a body, with the status and a part of the detail that it must get.
type badRequest struct {
	request, body string
	status        int
	names         string
}

// requireRefused sends the requests to a server that has a run in flight. Each must get its problem document, and
// together they must store nothing and leave that run alone. The task and the workflow "work" and the run "bystander"
// exist.
func requireRefused(t *testing.T, s *harness.Server, requests map[string]badRequest) {
	gate := harness.NewGate()
	h := harness.NewHandler(t, gate.Then(harness.Echo))
	putCall(s.Client, "work", h.URL, `"timeout":600`)
	s.StartRun("work", "1", `"run_id":"bystander"`)
	h.Await(1)
	everything := func() []string {
		return collect([]string{"tasks", "workflows", "runs", "runs/bystander/events"},
			func(path string) string { return s.Get("/v1/" + path).Expect(http.StatusOK).Body })
	}
	before := everything()

	for name, bad := range requests {
		t.Run(name, func(t *testing.T) {
			method, path, _ := strings.Cut(bad.request, " ")
			response := s.In(t).Do(method, path, bad.body)
			require.Contains(t, response.Problem(bad.status).Detail, bad.names)
			require.NotContains(t, response.Body, secret)
		})
	}

	require.Equal(t, before, everything())
	gate.Open()
	requireResult(t, "1", s.Result("bystander"))
	require.Equal(t, 1, h.Count())
	s.Stop()
	require.Empty(t, s.LogLines(secret))
}

func badStart(members string, status int, names string) badRequest {
	return badRequest{"POST /v1/runs", `{"workflow":"work",` + members + `}`, status, names}
}

func TestABadStartIsRefusedByNameWithoutItsValues(t *testing.T) {
	t.Parallel()
	const start, input = "POST /v1/runs", `"input":{"password":"` + secret + `"}`
	requireRefused(t, harness.Start(t, harness.Env("SATAY_LOG_LEVEL=debug")), map[string]badRequest{
		"broken JSON":       {start, "{\n" + input + `,"workflow":work}`, 400, "line 2"},
		"cut short":         {start, `{"workflow":"work",` + input, 400, "JSON"},
		"text after JSON":   {start, `{"workflow":"work"} ` + secret, 400, "JSON"},
		"not UTF-8":         {start, "{\"workflow\":\"work\",\"input\":\"\xff\"}", 400, "UTF-8"},
		"no body":           {start, ``, 422, "workflow"},
		"not an object":     {start, `["` + secret + `"]`, 422, "object"},
		"no workflow":       {start, `{` + input + `}`, 422, "workflow"},
		"unknown workflow":  {start, `{"workflow":"missing",` + input + `}`, 404, "workflow"},
		"workflow's type":   {start, `{"workflow":{"password":"` + secret + `"}}`, 422, "workflow"},
		"NUL in workflow":   {start, `{"workflow":"work\u0000"}`, 422, "workflow"},
		"field's case":      badStart(`"Input":1`, 422, "Input"),
		"unknown field":     badStart(input+`,"inptu":1`, 422, "inptu"),
		"password as field": badStart(`"password":"`+secret+`"`, 422, "password"),
		"repeated field":    badStart(input+`,"input":2`, 422, "input"),
		"effect_safety":     badStart(input+`,"effect_safety":"`+secret+`"`, 422, "strict"),
		"run_id":            badStart(`"run_id":"../`+secret+`"`, 422, "run_id"),
		"long run_id":       badStart(`"run_id":"`+strings.Repeat("r", 129)+`"`, 422, "run_id"),
		"empty key":         badStart(`"idempotency_key":""`, 422, "idempotency_key"),
		"NUL in key":        badStart(`"idempotency_key":"a\u0000`+secret+`"`, 422, "key"),
		"label's type":      badStart(`"labels":{"a":["`+secret+`"]}`, 422, "labels"),
		"NUL in label":      badStart(`"labels":{"a":"\u0000`+secret+`"}`, 422, "label"),
		"NUL in label name": badStart(`"labels":{"a\u0000":"b"}`, 422, "label"),
		"wait's type":       {start + "?wait=" + secret, `{"workflow":"work"}`, 422, "wait"},
		"negative wait":     {start + "?wait=-1", `{"workflow":"work"}`, 422, "wait"},
		"NaN wait":          {start + "?wait=NaN", `{"workflow":"work"}`, 422, "wait"},
		"long wait":         {start + "?wait=301", `{"workflow":"work"}`, 422, "300"},
		"unknown parameter": {start + "?wiat=1", `{"workflow":"work"}`, 422, "wiat"},
	})
}

func TestABadDefinitionIsRefusedByNameAndKeepsTheOldOne(t *testing.T) {
	t.Parallel()
	url := harness.DeadURL(t)
	task := func(member, names string) badRequest {
		return badRequest{"PUT /v1/tasks/work", fmt.Sprintf(`{"url":%q,%s}`, url, member), 422, names}
	}
	workflow := func(body, names string) badRequest { return badRequest{"PUT /v1/workflows/work", body, 422, names} }
	source := func(text, names string) badRequest { return workflow(`{"source":`+harness.Quote(text)+`}`, names) }
	requireRefused(t, harness.Start(t), map[string]badRequest{
		"no url":            {"PUT /v1/tasks/work", `{}`, 422, "url"},
		"url's scheme":      {"PUT /v1/tasks/work", `{"url":"mailto:` + secret + `"}`, 422, "url"},
		"url's syntax":      {"PUT /v1/tasks/work", `{"url":"http://a:` + secret + `@[/"}`, 422, "url"},
		"task's name":       {"PUT /v1/tasks/9lives", `{"url":"` + url + `"}`, 422, "name"},
		"NUL in name":       {"PUT /v1/tasks/a%00b", `{"url":"` + url + `"}`, 422, "name"},
		"long name":         {"PUT /v1/workflows/" + strings.Repeat("n", 129), `{"steps":["work"]}`, 422, "name"},
		"unknown field":     task(`"retrys":1`, "retrys"),
		"nested unknown":    task(`"backoff":{"max":1}`, "max"),
		"retries' type":     task(`"retries":"`+secret+`"`, "retries"),
		"negative retries":  task(`"retries":-1`, "retries"),
		"fraction of retry": task(`"retries":1.5`, "retries"),
		"huge retries":      task(`"retries":1e30`, "retries"),
		"zero timeout":      task(`"timeout":0`, "timeout"),
		"negative backoff":  task(`"backoff":{"base":-1}`, "base"),
		"no such status":    task(`"no_retry_statuses":[42]`, "no_retry_statuses"),
		"header's value":    task(`"headers":{"X-A":"`+secret+`\r\nX-B: c"}`, "header"),
		"reserved header":   task(`"headers":{"idempotency-key":"`+secret+`"}`, "header"),
		"neither form":      workflow(`{}`, "source"),
		"both forms":        workflow(`{"source":"export default () => 1","steps":["work"]}`, "steps"),
		"no steps":          workflow(`{"steps":[]}`, "steps"),
		"code as a step":    workflow(`{"steps":["work\"](1);//"]}`, "steps"),
		"syntax's line":     source("export default function () {\n\n  return 1 +* 2;\n}", "line 3"),
		"syntax's column":   source("export default function () {\n\n  return 1 +* 2;\n}", "column"),
		"no default export": source("export function run() {}", "default"),
		"not a function":    source("export default 7;", "function"),
		"import":            source(`import fs from "fs"; export default () => 1;`, "import"),
	})
}

func TestTheRoutersErrorsAndBadReadsAreProblemsToo(t *testing.T) {
	t.Parallel()
	requireRefused(t, harness.Start(t, harness.ManualClock()), map[string]badRequest{
		"unknown route":  {"GET /v1/nothing", "", 404, ""},
		"unknown method": {"PATCH /v1/tasks/work", "{}", 405, ""},
		"unknown run":    {"GET /v1/runs/missing", "", 404, "run"},
		"NUL in run id":  {"GET /v1/runs/a%00b", "", 404, "run"},
		"its result":     {"GET /v1/runs/missing/result?wait=300", "", 404, "run"},
		"its events":     {"GET /v1/runs/missing/events", "", 404, "run"},
		"its timeline":   {"GET /v1/runs/missing/timeline", "", 404, "run"},
		"its cancel":     {"POST /v1/runs/missing/cancel", "", 404, "run"},
		"its settle":     {"POST /v1/runs/missing/settle", "", 404, "run"},
		"unknown call":   {"GET /v1/runs/bystander/tasks/work:1", "", 404, "call"},
		"no versions":    {"GET /v1/workflows/missing/versions", "", 404, "workflow"},
		"status":         {"GET /v1/runs?status=done", "", 422, "completed"},
		"limit":          {"GET /v1/runs?limit=0", "", 422, "limit"},
		"cursor":         {"GET /v1/runs?cursor=page.2", "", 422, "cursor"},
		"label":          {"GET /v1/runs?label=team", "", 422, "label"},
		"time":           {"GET /v1/runs?finished_after=yesterday", "", 422, "finished_after"},
		"after":          {"GET /v1/runs/bystander/events?after=-1", "", 422, "after"},
		"cancel's field": {"POST /v1/runs/bystander/cancel", `{"why":"x"}`, 422, "why"},
		"time goes back": {"POST /v1/clock/advance", `{"seconds":-1}`, 422, "seconds"},
		"settle's step":  {"POST /v1/runs/bystander/settle", `{"step":0}`, 422, "step"},
	})
}

func TestABodyIsJSONWhateverItsLabel(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutWorkflow("echo", script(`return input;`))
	body := harness.StartBody("echo", `"a=b&c+d%20"`)

	for _, label := range []string{"application/x-www-form-urlencoded", "text/plain; charset=utf-8", ""} {
		requireResult(t, `"a=b&c+d%20"`, s.Post("/v1/runs"+harness.Wait, body, "Content-Type: "+label).Run())
	}
	requireResult(t, "null", s.Post("/v1/runs"+harness.Wait, `{"workflow":"echo"}`).Run())
}
