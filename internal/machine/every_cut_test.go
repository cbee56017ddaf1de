package machine_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
)

// forkEverywhere plays a world's main workflow under one seed after another, until its run is one that is wanted, and
// forks that at every cut in every way.
func (w *world) forkEverywhere(t *testing.T, wanted func(*run) bool) {
	sandbox := newSandbox(t)
	for w.seed = 1; ; w.seed++ {
		require.Less(t, w.seed, uint64(200), "no seed gives the run that is wanted")
		g := w.begin(t, sandbox, manner{forgets: true})
		t.Cleanup(g.close)
		source := g.start("first", &machine.Start{Workflow: "main"})
		if g.playOut(); !wanted(source) {
			continue
		}
		for keep := 1; keep < len(source.events); keep++ {
			for flags := range 4 {
				g.playFork(fmt.Sprint("fork", keep, "-", flags), source, keep, flags)
			}
		}
		g.dump()
		return
	}
}

func TestEveryCutOfAWorkflowWithEveryPrimitiveReplays(t *testing.T) {
	t.Parallel()
	w := world{
		main: module(`
			const slow = tasks.thrice(ctx.runId, {key: crypto.randomUUID()}).catch(() => {});
			await Promise.allSettled([workflows.leaf(1, {detach: true}), workflows.middle(Math.random()), sleep(3)]);
			await Promise.race([waitForEvent("x"), waitForAnyEvent(["x", "y"], {timeout: 2})]);
			await map(async (n) => tasks.once([await tasks.once(n), Date.now()]), [1, 2], {key: (n) => n, collect: true});
			if (Math.random() < 0.5) await tasks.once(0);
			return slow;`),
		middle:    module(`return Promise.any([workflows.leaf(input), sleep(9)]);`),
		leaf:      module(`await tasks.once(input); if (input !== 2) continueAsNew(2);`),
		maxEvents: 1000,
	}
	w.forkEverywhere(t, func(r *run) bool { return r.Status == journal.Completed })
}

func TestEveryCutOfAGracefulCancelReplays(t *testing.T) {
	t.Parallel()
	w := world{
		main: module(`
			const shield = true, undo = (what) => tasks.later([what, Math.random()], {shield});
			await tasks.later(0).catch(() => {});
			await Promise.allSettled([tasks.thrice(1), workflows.middle(), sleep(90), sleep(9, {shield})].map(
				(promise, i) => promise.finally(() => undo(i))));
			await Promise.all([workflows.leaf(2, {shield}), undo("all"), sleep(1)]);`),
		middle:    module(`try { await sleep(90); } finally { await tasks.once(ctx.runId, {shield: true}); }`),
		leaf:      module(`await tasks.once(input);`),
		maxEvents: 1000,
	}
	w.forkEverywhere(t, func(r *run) bool {
		requests := eventsOf[journal.WorkflowCancelRequested](r)
		return len(requests) > 0 && len(requests[0].body.Interrupted) > 0 &&
			len(eventsOf[journal.ChildWorkflowScheduled](r)) == 2 && len(eventsOf[journal.TaskAttemptAccepted](r)) > 1
	})
}
