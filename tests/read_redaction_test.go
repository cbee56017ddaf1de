package tests

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// notSecret sits beside each planted secret, to show that a search would have found it.
const notSecret = "plain-to-see"

// plantedRuns are the runs that plantSecrets leaves with the call "leak:0".
var plantedRuns = []string{"small", "large", "caught", "failed", "cancelled", "family"}

// plantSecrets puts the secret into every kind of value: a run's input, labels and result, a call's input and
// output, usage, the body of a failure, an error that leaves as a value, what a workflow logs, and those of
// plantInFamily and plantInCallback. The workflow "leak" and the task "leak" remain. It needs the manual clock.
func plantSecrets(t *testing.T, c *harness.Client) {
	value := fmt.Sprintf(`{"note":%q,"deep":[{"password":%q}],"X-Api-Key":{"all":[%q]},"t\u006fken":%q}`,
		notSecret, secret, secret, secret)
	large := fmt.Sprintf(`{"padding":%q,"value":%s}`, strings.Repeat("x", 300<<10), value)
	usage := fmt.Sprintf(`Satay-Usage: {"input_tokens":7,"api_key":%q}`, secret)
	h := harness.NewHandler(t, func(w http.ResponseWriter, r *http.Request) {
		switch runID := r.Header.Get("Satay-Run-Id"); {
		case runID == "cancelled":
			harness.Hang(w, r)
		case runID == "caught" || runID == "failed" || r.Header.Get("Satay-Attempt") == "1":
			harness.Reply(422, value, usage)(w, r)
		case runID == "large":
			harness.OK(large, usage)(w, r)
		default:
			harness.OK(value, usage)(w, r)
		}
	})
	c.PutTask("leak", h.URL, `"retries":1`)
	// The source must not hold the secret in one piece, as it is stored and shown whole.
	c.PutWorkflow("leak", script(fmt.Sprintf(`
		const computed = { client_secret: %q + %q };
		console.log(input, computed);
		const output = await tasks.leak({ input, computed }).catch((e) => {
			if (ctx.runId === "failed") throw e;
			return e;
		});
		console.log(output);
		return { input, output, computed };`, secret[:4], secret[4:])))

	plantInFamily(t, c, value, large)
	plantInCallback(t, c, value, usage)
	for _, id := range plantedRuns[:len(plantedRuns)-1] {
		input := value
		if id == "large" {
			input = large
		}
		labels := fmt.Sprintf(`"labels":{"team":"a","session_token":%q}`, secret)
		body := harness.StartBody("leak", input, `"run_id":"`+id+`"`, `"idempotency_key":"`+id+`"`, labels)
		require.NotContains(t, c.Post("/v1/runs", body).Expect(http.StatusCreated).Body, secret)
		if id != "cancelled" {
			c.Settle(id)
		}
	}
	c.AwaitEvents("cancelled", "TaskAttemptStarted", 1)
	require.NotContains(t, c.Post("/v1/runs/cancelled/cancel", "").Expect(http.StatusOK).Body, secret)
	require.Equal(t, []string{"completed", "completed", "completed", "failed", "cancelled", "completed"},
		collect(plantedRuns, func(id string) string { return c.Run(id).Status }))
}

// plantInFamily leaves the run "family", with the secret in events that are consumed, handed on and left over, stubs,
// the inputs and results of children and of a successor, and the input of a fork.
func plantInFamily(t *testing.T, c *harness.Client, value, large harness.Raw) {
	c.PutWorkflow("kin", script(fmt.Sprintf(`
		const computed = { client_secret: %q + %q };
		if (input.child) return { input, computed };
		if (input.last) return ctx.waitForEvent("handed on");
		const events = [await ctx.waitForEvent("direct"), await ctx.waitForAnyEvent(["shared"])];
		const outputs = [await tasks.leak(computed), await ctx.workflows.kin({ child: true, computed, events })];
		await ctx.workflows.kin({ child: true, computed }, { detach: true });
		return ctx.continueAsNew({ last: true, computed, outputs });`, secret[:4], secret[4:])))
	c.StartRun("kin", value, `"run_id":"family"`, `"stubs":{"leak":[{"result":`+value+`}]}`)
	for _, event := range []struct{ to, eventType, payload string }{
		{"family", "left over", value}, {"", "left over", large}, {"family", "handed on", value},
		{"family", "direct", large}, {"", "shared", value},
	} {
		c.Post(harness.EventsPath(event.to), harness.EventBody(event.eventType, event.payload),
			"Idempotency-Key: "+event.eventType).Expect(http.StatusAccepted)
	}
	require.Contains(t, string(c.Result("family").Result), mask)
	fork := c.Post("/v1/runs/family/fork"+harness.Wait+"&follow=false",
		harness.Object(`"before_task":"leak"`, `"workflow_input":`+value, `"reuse_results":true`)).Run()
	require.Equal(t, "completed", fork.Status, "%+v", fork.Error)
}

// plantInCallback leaves the run "called-back", with the secret in a callback's result and in both places for its
// usage. The result is over 4 KiB even when redacted, so it reaches its run as a blob.
func plantInCallback(t *testing.T, c *harness.Client, value harness.Raw, usageHeader string) {
	report := fmt.Sprintf(`{"result":[%s,%s],"usage":%s}`, value, sized(5<<10), value)
	c.Post("/v1/callbacks/"+awaitCallback(t, c, "called-back"), report, usageHeader).Expect(http.StatusOK)
	require.Contains(t, string(c.Result("called-back").Result), mask)
}

// visit says how the walk calls an operation.
type visit struct {
	query, body string
	// mayConflict says that the operation is refused for some of the planted runs.
	mayConflict bool
	// masks says that the answers hold planted values, so that at least one must show the mask.
	masks bool
}

func TestNoRouteShowsASecret(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock(), harness.Env("SATAY_LOG_LEVEL=debug", "SATAY_SECRET_DOOR="+secret))
	plantSecrets(t, s.Client)
	url := strings.Replace(harness.DeadURL(t), "//", "//ann:"+secret+"@", 1) + "/?api_key=" + secret
	task := fmt.Sprintf(`{"url":%q,"headers":{"Authorization":"Bearer %s","X-Plain":%q}}`, url, secret, secret)
	s.Put("/v1/tasks/leak", task).Expect(http.StatusOK)
	require.Contains(t, string(s.Execute("leak", "1", `"run_id":"unreachable"`).Result), "ConnectionError")
	const planted = `{"token":"` + secret + `"}`
	cron := `{"cron":"0 0 1 1 *","workflow":"leak","input":` + planted + `}`
	s.Put("/v1/crons/leak", cron).Expect(http.StatusCreated)
	for _, view := range []string{"", "/events", "/events/stream", "/timeline", "/tree", "/tasks/long:0"} {
		require.NotContains(t, s.Get("/v1/runs/called-back"+view).Expect(http.StatusOK).Body, secret)
	}
	callback := awaitCallback(t, s.Client, "awaiting")
	report := `{"result":` + planted + `,"usage":` + planted + `}`
	start := harness.StartBody("echo", planted)
	const fork = `{"before_task":"leak","workflow_input":` + planted + `}`
	const bulk = `{"filter":{"workflow":"leak"},"dry_run":true}`
	check := `{"source":` + harness.Quote(script(`await tasks.leak([input]);`)) + `}`
	visits := map[string]visit{
		"POST /v1/runs":                        {query: harness.Wait, body: start, masks: true},
		"GET /v1/runs":                         {masks: true},
		"GET /v1/runs/{id}":                    {masks: true},
		"GET /v1/runs/{id}/result":             {masks: true},
		"POST /v1/runs/{id}/cancel":            {masks: true},
		"POST /v1/runs/{id}/settle":            {masks: true},
		"GET /v1/runs/{id}/events":             {masks: true},
		"GET /v1/runs/{id}/timeline":           {masks: true},
		"GET /v1/runs/{id}/tasks/{identity}":   {masks: true},
		"GET /v1/runs/{id}/events/stream":      {masks: true},
		"GET /v1/runs/{id}/feed":               {masks: true},
		"POST /v1/runs/{id}/tokens":            {},
		"GET /v1/runs/{id}/tree":               {},
		"GET /v1/runs/{id}/maps":               {},
		"GET /v1/runs/{id}/source":             {},
		"GET /v1/runs/{id}/compare":            {query: "?to=large", masks: true},
		"POST /v1/runs/{id}/fork":              {body: fork, masks: true},
		"POST /v1/runs/{id}/retry":             {masks: true, mayConflict: true},
		"POST /v1/runs/{id}/events":            {body: harness.EventBody("late", planted), mayConflict: true},
		"DELETE /v1/runs/{id}":                 {},
		"POST /v1/events":                      {body: harness.EventBody("late", planted)},
		"GET /v1/events":                       {masks: true},
		"DELETE /v1/events/{id}":               {},
		"POST /v1/retries":                     {body: bulk},
		"POST /v1/cancellations":               {body: bulk},
		"POST /v1/pauses":                      {body: bulk},
		"POST /v1/resumptions":                 {body: bulk},
		"POST /v1/upgrades":                    {body: bulk},
		"POST /v1/runs/{id}/pause":             {mayConflict: true},
		"POST /v1/runs/{id}/resume":            {masks: true},
		"POST /v1/runs/{id}/upgrade":           {mayConflict: true},
		"POST /v1/workflows/{name}/check":      {body: check, masks: true},
		"GET /metrics":                         {},
		"GET /v1/tasks":                        {masks: true},
		"GET /v1/tasks/{name}":                 {masks: true},
		"PUT /v1/tasks/{name}":                 {body: task, masks: true},
		"DELETE /v1/tasks/{name}":              {},
		"POST /v1/tasks/{name}/pause":          {masks: true},
		"POST /v1/tasks/{name}/resume":         {masks: true},
		"GET /v1/crons":                        {masks: true},
		"GET /v1/crons/{name}":                 {masks: true},
		"PUT /v1/crons/{name}":                 {body: cron, masks: true},
		"DELETE /v1/crons/{name}":              {},
		"POST /v1/callbacks/{token}":           {body: report},
		"POST /v1/callbacks/{token}/heartbeat": {mayConflict: true},
		"GET /v1/stats":                        {masks: true},
		"GET /v1/queues":                       {},
		"GET /v1/hooks":                        {},
		"GET /v1/hooks/{name}":                 {},
		"PUT /v1/hooks/{name}":                 {body: hookBody("echo", "token")},
		"DELETE /v1/hooks/{name}":              {},
		"POST /hooks/{name}":                   {query: "?token=" + secret, body: planted, masks: true},
		"POST /v1/deployments":                 {body: `{"crons":{"leak":` + cron + `}}`},
		"POST /v1/plan":                        {body: `{"tasks":{"leak":` + task + `},"crons":{"leak":` + cron + `}}`},
		"GET /v1/access":                       {},
		"GET /v1/workflows":                    {},
		"GET /v1/workflows/{name}":             {},
		"GET /v1/workflows/{name}/versions":    {},
		"PUT /v1/workflows/{name}":             {body: `{"steps":["leak"]}`},
		"DELETE /v1/workflows/{name}":          {},
		"GET /v1/clock":                        {},
		"POST /v1/clock/advance":               {body: `{"seconds":1}`},
		"GET /healthz":                         {},
		"GET /readyz":                          {},
		"GET /openapi.yaml":                    {},
		"GET /openapi.json":                    {},
		"GET /docs":                            {},
	}
	s.PutWorkflow("echo", script(`return input;`))
	putHook(s.Client, "leak", "echo", `"wait":30`)
	s.Send("", "unwanted", planted)
	s.Send("", "unread", planted)

	require.ElementsMatch(t, operations(t), slices.Collect(maps.Keys(visits)),
		"every operation of openapi.yaml needs a visit here, and plantSecrets must reach what it shows")
	for _, operation := range operations(t) {
		method, path, _ := strings.Cut(operation, " ")
		ids := []string{""}
		if path == "/v1/events/{id}" {
			ids = []string{unreadEvents(s.Client, "event_type=unwanted")[0].ID}
		} else if path == "/v1/runs/{id}/feed" { // That of a failed run would stay open.
			s.PutWorkflow("shows", script(`ctx.setState(input); ctx.emit("input", input);`))
			ids = []string{s.Execute("shows", planted).ID}
		} else if strings.Contains(path, "{id}") {
			ids = append([]string{"unreachable"}, plantedRuns...)
		}
		visit, statuses := visits[operation], []int{200, 201, 202, 204}
		if visit.mayConflict {
			statuses = append(statuses, http.StatusConflict)
		}
		masked := false
		for _, id := range ids {
			fillIn := strings.NewReplacer("{id}", id, "{name}", "leak", "{identity}", "leak:0", "{token}", callback)
			response := s.Do(method, fillIn.Replace(path)+visit.query, visit.body).Expect(statuses...)
			require.False(t, strings.Contains(fmt.Sprint(response.Header, response.Body), secret), "%s", response)
			masked = masked || strings.Contains(response.Body, mask)
		}
		require.True(t, masked || !visit.masks, "%s showed no planted value", operation)
	}
	s.Stop()
	require.Contains(t, s.Log(), notSecret)
	require.Empty(t, s.LogLines(secret))
}

// operations lists those of openapi.yaml as "METHOD path", with reads first and deletions last.
func operations(t *testing.T) []string {
	var all []string
	for path, item := range harness.Spec(t).Paths.Map() {
		for method := range item.Operations() {
			all = append(all, method+" "+path)
		}
	}
	slices.Sort(all)
	reads := slices.IndexFunc(all, func(operation string) bool { return !strings.HasPrefix(operation, "DELETE") })
	return slices.Concat(all[reads:], all[:reads])
}

func TestNamesAreMatchedWhateverTheirSpellingAndHandlersGetTheRawValue(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t)
	putCall(s.Client, "echo", h.URL)
	var sent, shown []string
	for _, name := range []string{
		"password", "PASSWD", "client_secret", "next_page_token", "X-Api-Key", "apikey", "access.key", "AccessKey",
		"privateKey", "private key", "credentials", "Authorization", "session-token", "refresh_tokens",
	} {
		sent = append(sent, fmt.Sprintf(`%q:{"any":["value"]}`, name))
		shown = append(shown, fmt.Sprintf(`%q:%q`, name, mask))
	}
	const kept = `"input_tokens":12,"key":"k","note":"my password is not scanned for"`
	input := `[{"deep":` + harness.Object(append(sent, kept)...) + `}]`

	run := s.Execute("echo", input)

	requireResult(t, `[{"deep":`+harness.Object(append(shown, kept)...)+`}]`, run)
	require.Equal(t, []string{input}, bodies(h))
}

func TestPatternsCanBeReplacedAndExempted(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flags("--redact-except", "next_page_token"))
	s.PutWorkflow("echo", script(`return input;`))
	run := s.Execute("echo", `{"next_page_token":1,"page_token":2,"iban":3}`)
	requireResult(t, `{"next_page_token":1,"page_token":"`+mask+`","iban":3}`, run)

	s.Restart(harness.Flags("--redact-patterns", "iban,ssn"))

	requireResult(t, `{"next_page_token":1,"page_token":2,"iban":"`+mask+`"}`, s.Run(run.ID))
}

func TestTheServicesOwnFieldsSurviveAnyPatterns(t *testing.T) {
	t.Parallel()
	patterns := harness.Flags("--redact-patterns", "key,name,ordinal,id,version,error,type,ref,status,e,t")
	for name, options := range map[string][]harness.Option{"on read": {patterns}, "on write": {patterns, writeRedaction}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, h := harness.Start(t, options...), harness.NewHandler(t, harness.Fail("Declined", "no"), harness.Echo)
			s.PutTask("work", h.URL, `"retries":1`, quickBackoff)

			run := execute(s.Client, "flow", `await tasks.work(1); return tasks.work({ key: 1, x: 2 }, { key: "k" });`)

			requireResult(t, `{"key":"`+mask+`","x":2}`, run)
			require.Regexp(t, "^src:", run.CodeVersion)
			journal := s.Events(run.ID)
			require.Equal(t, []string{"work:0", "work:key:k"}, collect(journal.Of("TaskCompleted"), harness.Event.Identity))
			require.Equal(t, harness.Error{Type: "Declined", Message: "no"}, journal.Of("TaskAttemptFailed")[0].Payload.Error)
			require.Regexp(t, "^[0-9a-f]+$", journal[0].ID)
			require.Contains(t, s.Get("/v1/runs/"+run.ID+"/tasks/work:key:k").Body, digest(run.ID, "work", "key:k"))
		})
	}
}

func TestAnErrorBodyThatEchoesAPasswordLeaksNothing(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Env("SATAY_LOG_LEVEL=debug"))
	const input = `{"user":"ann","password":"` + secret + `"}`
	for _, reply := range []http.HandlerFunc{
		harness.Reply(422, `{"detail":[{"msg":"too short","input":`+input+`}]}`),
		harness.Reply(422, `{"received":`+input+`}`, "Content-Type: text/plain"),
		harness.Reply(422, `{"received":`+input+`,"trace":"`+strings.Repeat("x", 100<<10)+`"}`),
		harness.Reply(422, `{"error":{"type":"Invalid","message":"too short","input":`+input+`}}`),
	} {
		putCall(s.Client, "login", harness.NewHandler(t, reply).URL)

		run := s.Execute("login", input)

		require.Equal(t, "failed", run.Status)
		for _, view := range []string{"", "/events", "/timeline", "/tasks/login:0"} {
			require.NotContains(t, s.Get("/v1/runs/"+run.ID+view).Expect(http.StatusOK).Body, secret)
		}
	}
	s.Stop()
	require.Empty(t, s.LogLines(secret))
}
