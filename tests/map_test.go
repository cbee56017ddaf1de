package tests

import (
	"net/http"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// failFor fails the requests that have one of the keys of map items, and echoes the others.
func failFor(keys ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if key := r.Header.Get("Satay-Key"); slices.Contains(keys, key) {
			harness.Fail("Locked", "no "+key)(w, r)
			return
		}
		harness.Echo(w, r)
	}
}

func TestMapOverNothingOverNullAndOverOneItem(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t)
	s.PutTask("echo", h.URL)
	s.PutWorkflow("flow", script(`return ctx.map(tasks.echo, input, { key: (item) => item });`))

	requireResult(t, "[]", s.Execute("flow", "[]"))
	requireFailure(t, "TypeError", s.Execute("flow", "null"), "map", "items")
	requireResult(t, `["a"]`, s.Execute("flow", `["a"]`))

	require.Equal(t, []string{"echo:key:a"}, collect(h.Requests(), harness.Request.Identity))
}

func TestBadItemKeysAreFoundBeforeAnyItemStarts(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flags("--max-map-items", "5"))
	h := harness.NewHandler(t)
	s.PutTask("echo", h.URL)
	const byID = `, { key: (item) => item.id }`
	for _, test := range []struct{ arguments, errorType, names string }{
		{`[1]`, "TypeError", "key"},
		{`[{ id: "a" }, {}]` + byID, "TypeError", "key"},
		{`[{ id: "a" }, { id: "" }]` + byID, "TypeError", "key"},
		{`[{ id: "a" }, { id: 1.5 }]` + byID, "TypeError", "integer"},
		{`[{ id: "twin" }, { id: "b" }, { id: "twin" }]` + byID, "DuplicateKeyError", "twin"},
		{`[{ id: 7 }, { id: "7" }]` + byID, "DuplicateKeyError", "7"},
		{`[{ id: "a" }, { id: "x".repeat(256) }]` + byID, "LimitExceededError", "--max-key-size"},
		{`[1, 2, 3, 4, 5, 6], { key: String }`, "LimitExceededError", "--max-map-items"},
		{`[1], { key: String, concurency: 2 }`, "TypeError", "concurency"},
	} {
		run := execute(s.Client, "flow", `return ctx.map(tasks.echo, `+test.arguments+`);`)

		requireFailure(t, test.errorType, run, test.names)
		require.Equal(t, []string{"WorkflowCreated", "WorkflowFailed"}, s.Events(run.ID).Types(), test.arguments)
	}
	require.Zero(t, h.Count())
	requireResult(t, numbers(5), execute(s.Client, "flow", `return ctx.map(tasks.echo, `+numbers(5)+`, { key: String });`))
}

func TestOrdinalZeroAndTheKeyZeroAreDifferentCalls(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t)
	s.PutTask("echo", h.URL)

	run := execute(s.Client, "flow", `return [await tasks.echo(1), await tasks.echo(1, { key: "0" })];`)

	requireResult(t, "[1,1]", run)
	require.Equal(t, []string{digest(run.ID, "echo", "0"), digest(run.ID, "echo", "key:0")},
		collect(h.Requests(), harness.Request.Key))
}

func TestMapKeepsToItsConcurrency(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	for option, want := range map[string]int{"": 8, "concurrency: 1": 1, "concurrency: 12": 12} {
		gate := harness.NewGate()
		h := harness.NewHandler(t, gate.Then(harness.Echo))
		s.PutTask("echo", h.URL)
		s.PutWorkflow("flow", script(`return ctx.map(tasks.echo, input, { key: String, `+option+` });`))
		id := s.StartRun("flow", numbers(20)).ID
		h.Await(want)

		gate.Open()

		requireResult(t, numbers(20), s.Result(id))
		open, most := 0, 0
		for _, event := range s.Events(id) {
			open += map[string]int{"TaskScheduled": 1, "TaskCompleted": -1}[event.Type]
			most = max(most, open)
		}
		require.Equal(t, want, most)
	}
}

func TestMapsFirstFailureStartsNoMoreItemsAndLetsTheOthersSettle(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	gate := harness.NewGate()
	s.PutTask("good", harness.NewHandler(t, gate.Then(harness.Echo)).URL)
	s.PutTask("bad", harness.NewHandler(t, harness.Fail("Locked", "no")).URL)
	s.PutWorkflow("flow", script(`
		const one = (i, options) => tasks[i === 1 ? "bad" : "good"](i, options);
		return ctx.map(one, input, { key: String, concurrency: 3 });`))
	id := s.StartRun("flow", numbers(10)).ID
	s.AwaitEvents(id, "TaskFailed", 1)
	require.Equal(t, "running", s.Run(id).Status)

	gate.Open()

	run := s.Result(id)
	requireFailure(t, "Locked", run)
	require.Empty(t, run.Warnings)
	require.Len(t, s.Events(id).Of("TaskScheduled"), 3)
	require.Len(t, s.Events(id).Of("TaskCompleted"), 2)
}

func TestWithCollectAFailedSlotHoldsItsError(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutTask("load", harness.NewHandler(t, failFor("0", "2")).URL)

	run := execute(s.Client, "flow", `
		const slots = await ctx.map(tasks.load, [0, 1, 2, 3], { key: String, collect: true, concurrency: 1 });
		return slots.map((slot) => (slot instanceof Error ? [slot.name, slot.errorType, slot.key] : slot));`)

	requireResult(t, `[["TaskFailedError","Locked","0"],1,["TaskFailedError","Locked","2"],3]`, run)
}

func TestWhatAMapStartsCarriesItsOrdinal(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t)
	for _, name := range []string{"outside", "direct", "first", "passed"} {
		s.PutTask(name, h.URL)
	}
	s.PutWorkflow("child", script(`return input;`))

	run := execute(s.Client, "flow", `
		await ctx.map(tasks.direct, ["a"], { key: String });
		await ctx.map(async (item, options) => tasks.passed(await tasks.first(item), options), ["b"], { key: String });
		await tasks.outside();
		const results = await ctx.map(ctx.workflows.child, ["c"], { key: String });
		const pause = () => Promise.all([ctx.sleep(0), ctx.waitForEvent("never", { timeout: 0 })]);
		await ctx.map(pause, ["d"], { key: String });
		await pause();
		return results;`)

	requireResult(t, `["c"]`, run)
	require.Equal(t, []string{"direct:key:a", "first:0", "passed:key:b", "outside:0"},
		collect(h.Requests(), harness.Request.Identity))
	want, journal := []*int{new(0), new(1), new(1), nil, new(2), new(3), new(3), nil, nil}, s.Events(run.ID)
	starts := []string{"TaskScheduled", "ChildWorkflowScheduled", "TimerCreated", "EventWaitStarted"}
	scheduled := slices.DeleteFunc(journal, func(e harness.Event) bool { return !slices.Contains(starts, e.Type) })
	require.Equal(t, want, collect(scheduled, func(e harness.Event) *int { return e.Payload.Map }))
	require.Equal(t, want, collect(s.Tree(run.ID).Nodes, func(n harness.Node) *int { return n.Map }))
}

func TestAKillInTheMiddleOfAWideMapRepeatsNoFinishedItem(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	gate, n := harness.NewGate(), max(volume(1000), 100)
	// Every tenth item of the first half is held, so later ones finish before it. All of the second half are.
	h := harness.NewHandler(t, func(w http.ResponseWriter, r *http.Request) {
		if i, _ := strconv.Atoi(r.Header.Get("Satay-Key")); i%10 == 0 || i >= n/2 {
			gate.Then(harness.Echo)(w, r)
			return
		}
		harness.Echo(w, r)
	})
	s.PutTask("echo", h.URL, `"timeout":600`)
	s.PutWorkflow("flow", script(`return ctx.map(tasks.echo, input, { key: String, concurrency: input.length / 10 });`))
	id := s.StartRun("flow", numbers(n)).ID
	finished := s.AwaitEvents(id, "TaskCompleted", n/2-n/20)
	h.Await(len(finished) + n/10)

	s.Kill()
	gate.Open()
	s.Restart()

	requireResult(t, numbers(n), s.Result(id))
	require.Equal(t, n+n/10, h.Count(), "only the items in flight are sent again")
	require.Empty(t, audit(map[string]harness.Journal{id: s.Events(id)}, h.Requests()))
}
