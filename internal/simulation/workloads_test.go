package simulation

import (
	"maps"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/starts"
	"github.com/satay-go/satay/tests/workflowgen"
)

// workloads each define tasks and workflows, and plan starts. Seeds take turns at the lists.
var workloads = [][]func(*simulation){
	{ledger, rivals, couriers, talkers, payers}, {tenants}, {rivals, crowd, randomWorkflows},
}

// clientActions are what clients do at any moment while there are faults, each at one move in oneIn.
var clientActions = []struct {
	oneIn int
	do    func(*node)
}{
	{15, func(n *node) { n.askToStart() }},
	{50, func(n *node) { n.advance(n, time.Duration(n.random.IntN(3000))*time.Millisecond) }},
	{40, (*node).sendAnyEvent},
	{150, (*node).cancelAnyRun},
	{100, (*node).pauseAnyTask},
	{200, (*node).changeSettings},
	{150, (*node).beginOutage},
	{200, (*node).forgetIdleLanes},
	{40, (*node).askTalker},
	{50, (*node).pauseAnyRun},
	{60, func(n *node) { n.resumeAnyRun() }},
	{100, (*node).upgradeAnyRun},
	{30, func(n *node) { n.retryAnyRun(func(r *run) bool { return r.retry == nil || n.chance(8) }) }},
	{50, (*node).readAnyFeed},
	{60, (*node).deliverAgain},
}

// ledger uses every primitive, and has one right result whatever happens. Its task adds one.
func ledger(s *simulation) {
	s.defineTask("add", func(t *catalog.Task) { t.Retries = 2 })
	s.defineWorkflow("clerk", workflowgen.Module(`await sleep(1); return tasks.add(input);`))
	s.defineWorkflow("ledger", workflowgen.Module(`
		if (input.sum === undefined) {
			const [a, b] = await Promise.all([tasks.add(input.n), workflows.clerk(10), sleep(2)]);
			const items = await map(tasks.add, [a, b, 100], {key: (n) => n, concurrency: 2});
			await workflows.clerk(0, {detach: true});
			continueAsNew({sum: items.reduce((sum, n) => sum + n)});
		}
		const missed = await waitForAnyEvent(["never", "nor"], {timeout: 3});
		await waitForEvent("go");
		return [await tasks.add(input.sum, {key: crypto.randomUUID()}), missed];`))
	s.planStart(starts.Request{Workflow: "ledger", Input: []byte(`{"n":1}`)}).result = `[117,null]`
}

// rivals compete for the same events.
func rivals(s *simulation) {
	s.defineWorkflow("rival", workflowgen.Module(
		`return Promise.all([waitForEvent("x", {timeout: 20}), waitForEvent("x", {timeout: 2})]);`))
	s.planStart(starts.Request{Workflow: "rival"})
	s.planStart(starts.Request{Workflow: "rival", RunID: "named"})
}

// crowd has several runs compete for the one slot of a task.
func crowd(s *simulation) {
	s.defineTask("scarce", func(t *catalog.Task) { t.Retries, t.BackoffBase, t.Concurrency = 2, 0.001, 1 })
	s.defineWorkflow("crowd", workflowgen.Module(`await Promise.allSettled([tasks.scarce(1), tasks.scarce(2)]);`))
	for range 3 {
		s.planStart(starts.Request{Workflow: "crowd"})
	}
}

// randomWorkflows has limits on a task and on the innermost workflow in one seed of three.
func randomWorkflows(s *simulation) {
	limited := s.chance(3)
	s.defineTask("once", func(t *catalog.Task) {
		t.SideEffect, t.Idempotent, t.Concurrency = true, true, s.random.IntN(3)
	})
	s.defineTask("thrice", func(t *catalog.Task) {
		if t.Retries = 2; limited {
			s.limitTask(t)
		}
	})
	s.defineTask("later", func(t *catalog.Task) {
		t.Mode, t.Retries, t.Timeout, t.HeartbeatTimeout = catalog.ModeCallback, 1, 12, 5
	})
	names := []string{"leaf", "middle", "main"}
	for depth, name := range names {
		sources := rapid.Custom(func(t *rapid.T) string { return workflowgen.Draw(t, depth, names[:depth]...) })
		source := sources.Example(int(s.random.Int32()))
		s.logf("workflow %s: %s", name, source)
		if depth == 0 && limited {
			s.putWorkflow(name, source, s.drawSettings())
		} else {
			s.defineWorkflow(name, source)
		}
	}
	s.planStart(starts.Request{Workflow: "main", Input: []byte(`{"token":"` + workflowgen.Secret + `"}`)})
	s.planStart(starts.Request{Workflow: "middle", RunID: "middle"})
}

func (s *simulation) defineTask(name string, edit func(*catalog.Task)) {
	task := catalog.NewTask(name)
	task.URL = "http://handler.invalid/" + name
	edit(&task)
	_, err := s.editor.catalog.PutTask(s.t.Context(), task)
	require.NoError(s.t, err)
	s.tasks[name] = &task
	s.logDefinition(name, &task)
	s.noteSettings(journal.CallLane(name, "").Whole())
}

func (s *simulation) defineWorkflow(name, source string) {
	s.putWorkflow(name, source, flow.Workflow{})
}

func (s *simulation) putWorkflow(name, source string, settings flow.Workflow) {
	_, _, err := s.editor.catalog.PutWorkflow(s.t.Context(), name, source, nil, &settings)
	require.NoError(s.t, err)
	s.sources[name], s.settings[name] = source, settings
	s.logDefinition(name, &settings)
	s.noteSettings(journal.RunLane(name, "").Whole())
}

func (s *simulation) logDefinition(name string, definition any) {
	text, err := journal.Marshal(definition)
	require.NoError(s.t, err)
	s.logf("%s is defined as %s", name, text)
}

func (n *node) pauseAnyTask() {
	if !n.inject(taskPaused, 1) {
		return
	}
	task := pick(n.simulation, slices.Sorted(maps.Keys(n.tasks))...)
	set := func(on *node, paused bool) {
		require.NoError(n.t, on.catalog.SetPaused(n.t.Context(), task, paused))
		n.spreadNews()
	}
	set(n, true)
	n.laterOnAnyNode(func(other *node) { set(other, false) })
}
