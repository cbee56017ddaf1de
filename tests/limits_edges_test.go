package tests

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// cappedServer is a server that breaks down, and so fails the test, if a limit lets it take a gibibyte. The harness's
// Patience bounds the time.
func cappedServer(t *testing.T, flags ...string) *harness.Server {
	s := harness.Start(t, harness.Flags(flags...))
	s.CapMemory(1 << 30)
	return s
}

// edgeServer has the default limits, but for the slowest ones under the race detector.
func edgeServer(t *testing.T) (s *harness.Server, valueBytes, mapItems int) {
	if harness.Race() {
		return cappedServer(t, "--script-timeout=50s", "--max-value-size=2MiB", "--max-map-items=1000"), 2 << 20, 1000
	}
	return cappedServer(t, "--script-timeout=50s"), 16 << 20, 100_000
}

// sizedSource is a workflow's source of n bytes, at least 100, that needs no escaping in JSON.
func sizedSource(n int) string {
	return fmt.Sprintf("%-*s", 100, "export default () => 1;") + strings.Repeat("/", n-100)
}

func TestARequestIsTakenAtEachLimitAndRefusedJustPastIt(t *testing.T) {
	t.Parallel()
	s, valueBytes, _ := edgeServer(t)
	source := execute(s.Client, "flow", `return 1;`)
	text := func(n int) string { return sized(n + 2) }
	const start, event = "POST /v1/runs", "POST /v1/events"
	fork := "POST /v1/runs/" + source.ID + "/fork"
	for name, edge := range map[string]struct {
		request, body string // The body has a ? where the part goes.
		part          func(n int) string
		limit, status int
		names         string
	}{
		"input size":  {start, `{"workflow":"flow","input":?}`, sized, valueBytes, 413, "--max-value-size"},
		"input depth": {start, `{"workflow":"flow","input":?}`, nested, 200, 422, "--max-value-depth"},
		"event size":  {event, `{"event_type":"a","payload":?}`, sized, valueBytes, 413, "--max-value-size"},
		"event depth": {event, `{"event_type":"a","payload":?}`, nested, 200, 422, "--max-value-depth"},
		"fork size":   {fork, `{"fork_point_seq":1,"workflow_input":?}`, sized, valueBytes, 413, "--max-value-size"},
		"fork depth":  {fork, `{"fork_point_seq":1,"workflow_input":?}`, nested, 200, 422, "--max-value-depth"},
		"cron size": {
			"PUT /v1/crons/b", `{"cron":"@daily","workflow":"flow","input":?}`, sized, valueBytes, 413, "--max-value-size",
		},
		"cron depth": {
			"PUT /v1/crons/c", `{"cron":"@daily","workflow":"flow","input":?}`, nested, 200, 422, "--max-value-depth",
		},
		"source":      {"PUT /v1/workflows/long", `{"source":"?"}`, sizedSource, 1 << 20, 413, "--max-source-size"},
		"start key":   {start, `{"workflow":"flow","idempotency_key":?}`, text, 255, 422, "--max-key-size"},
		"event key":   {event, `{"event_type":"a","key":?}`, text, 255, 422, "--max-key-size"},
		"event type":  {event, `{"event_type":?}`, text, 255, 422, "--max-key-size"},
		"label name":  {start, `{"workflow":"flow","labels":{?:"a"}}`, text, 255, 422, "--max-key-size"},
		"label value": {start, `{"workflow":"flow","labels":{"a":?}}`, text, 255, 422, "--max-key-size"},
		"labels":      {start, `{"workflow":"flow",?}`, labels, 32, 422, "--max-labels"},
		"run id":      {start, `{"workflow":"flow","run_id":?}`, text, 128, 422, "run_id"},
	} {
		t.Run(name, func(t *testing.T) {
			method, path, _ := strings.Cut(edge.request, " ")
			send := func(n int) *harness.Response {
				return s.In(t).Do(method, path, strings.Replace(edge.body, "?", edge.part(n), 1))
			}
			require.Contains(t, send(edge.limit+1).Problem(edge.status).Detail, edge.names)
			send(edge.limit).Expect(http.StatusCreated, http.StatusAccepted)
		})
	}
}

func TestFlagsMoveTheLimitsOfSourcesAndLabels(t *testing.T) {
	t.Parallel()
	s := cappedServer(t, "--max-source-size", "1KiB", "--max-labels", "40")

	tooLong := s.Put("/v1/workflows/flow", `{"source":"`+sizedSource(1025)+`"}`)
	require.Contains(t, tooLong.Problem(413).Detail, "--max-source-size")
	s.PutWorkflow("flow", sizedSource(1024))

	require.Contains(t, s.Post("/v1/runs", harness.StartBody("flow", "1", labels(41))).Problem(422).Detail, "--max-labels")
	require.Len(t, s.Execute("flow", "1", labels(40)).Labels, 40)
}

func TestARunCompletesAtEachLimitAndFailsJustPastIt(t *testing.T) {
	t.Parallel()
	s, valueBytes, mapItems := edgeServer(t)
	s.PutTask("sink", harness.NewHandler(t, harness.OK("1")).URL)
	s.PutWorkflow("one", script(`return 1;`))
	const nest = `JSON.parse("[".repeat(input) + "]".repeat(input))`
	for name, edge := range map[string]struct {
		body        string
		under, over int
		flag        string
	}{
		"argument_size":  {`await tasks.sink("x".repeat(input - 2));`, valueBytes, valueBytes + 1, "--max-value-size"},
		"argument_depth": {`await tasks.sink(` + nest + `);`, 200, 201, "--max-value-depth"},
		"child_size":     {`await ctx.workflows.one("x".repeat(input - 2));`, valueBytes, valueBytes + 1, "--max-value-size"},
		"result_size":    {`return "x".repeat(input - 2);`, valueBytes, valueBytes + 1, "--max-value-size"},
		"result_depth":   {`return ` + nest + `;`, 200, 201, "--max-value-depth"},
		"call_key":       {`await tasks.sink(1, { key: "k".repeat(input) });`, 255, 256, "--max-key-size"},
		"wait_key":       {`ctx.waitForEvent("a", { key: "k".repeat(input) });`, 255, 256, "--max-key-size"},
		"child_depth":    {`if (input > 0) await ctx.workflows.child_depth(input - 1);`, 32, 33, "--max-child-depth"},
		"memory":         {`new ArrayBuffer(input * 2 ** 20);`, 255, 257, "--max-script-memory"},
		"map_items": {
			`await ctx.map(() => 1, Array(input).keys(), { key: String });`, mapItems, mapItems + 1, "--max-map-items",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := s.In(t)
			c.PutWorkflow(name, script(edge.body))
			requireFailure(t, "LimitExceededError", c.Execute(name, strconv.Itoa(edge.over)), edge.flag)
			run := c.Execute(name, strconv.Itoa(edge.under))
			require.Equal(t, "completed", run.Status, "%+v", run.Error)
		})
	}
}

func TestAHandlersResultIsTakenAtEachLimitAndFailsItsCallJustPastIt(t *testing.T) {
	t.Parallel()
	s, valueBytes, _ := edgeServer(t)
	for flag, results := range map[string][2]harness.Raw{
		"--max-value-size": {sized(valueBytes), sized(valueBytes + 1)}, "--max-value-depth": {nested(200), nested(201)},
	} {
		s.PutTask("give", harness.NewHandler(t, harness.OK(results[0]), harness.OK(results[1])).URL)
		const body = `return JSON.stringify(await tasks.give()).length;`

		requireResult(t, strconv.Itoa(len(results[0])), execute(s.Client, "flow", body))
		requireFailure(t, "PayloadTooLargeError", execute(s.Client, "flow", body), flag)
	}
}

func TestACallbacksResultIsTakenAtEachLimitAndRefusedJustPastIt(t *testing.T) {
	t.Parallel()
	s := cappedServer(t, "--max-value-size", "64KiB")
	for name, edge := range map[string]struct {
		result        func(n int) harness.Raw
		limit, status int
	}{"size": {sized, 64 << 10, 413}, "depth": {nested, 200, 422}} {
		url := "/v1/callbacks/" + awaitCallback(t, s.Client, name)
		send := func(n int) *harness.Response { return s.Post(url, `{"result":`+edge.result(n)+`}`) }

		require.Contains(t, send(edge.limit+1).Problem(edge.status).Detail, "--max-value-"+name)
		send(edge.limit).Expect(http.StatusOK)

		requireResult(t, edge.result(edge.limit), s.Result(name))
	}
}

func TestAJournalMayHaveExactlyTheLimitOfEvents(t *testing.T) {
	t.Parallel()
	h := harness.NewHandler(t)
	run := func(limit string) (harness.Run, harness.Journal) {
		s := cappedServer(t, "--max-events", limit)
		s.PutTask("echo", h.URL)
		run := execute(s.Client, "flow", `for (let i = 0; i < 10; i++) await tasks.echo(i);`)
		return run, s.Events(run.ID)
	}

	fits, events := run("32")
	requireResult(t, "null", fits)
	require.Len(t, events, 32)

	tooLong, events := run("31")
	requireFailure(t, "LimitExceededError", tooLong, "--max-events")
	require.Len(t, events, 31)
}

// Workflow code cannot tell the time, so each turn works half as long again as the last, until one is too long.
func TestEachTurnHasTheWholeScriptTimeout(t *testing.T) {
	t.Parallel()
	const limit = 300 * time.Millisecond
	s := cappedServer(t, "--script-timeout", limit.String())
	h := harness.NewHandler(t)
	s.PutTask("echo", h.URL)

	run := execute(s.Client, "flow", `
		for (let n = 1000; ; n *= 1.5) { await tasks.echo(n); for (let i = 0; i < n; i++); }`)

	requireFailure(t, "LimitExceededError", run, "--script-timeout")
	requests := h.Requests()
	require.Greater(t, len(requests), 2)
	// The watchdog charges whole ticks, so a turn may get somewhat less. Summed turns would leave the last a third.
	require.Greater(t, time.Since(requests[len(requests)-1].Time), limit/2, "the last turn was stopped early")
}
