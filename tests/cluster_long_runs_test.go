package tests

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// longPrelude gives a run a journal that is costly to replay.
const longPrelude = `await Promise.all(Array.from({ length: 150 }, () => ctx.sleep(0)));`

func TestALongRunStaysWithOneNodeUntilThatStops(t *testing.T) {
	clusterTest(t)
	const turns = 8
	a, b, c := startPair(t)
	a.PutWorkflow("long", script(longPrelude+`
		while (await ctx.waitForEvent("go") !== "stop") console.log("took a turn");
		return 1;`))
	run := a.StartRun("long", "null")
	stream := a.Stream(run.ID)
	stream.Through("EventWaitStarted")

	// The node that is sent an event is the first to know of it.
	for i := range turns {
		c.nodes[i%2].Send(run.ID, "go", fmt.Sprint(i))
		stream.Through("EventWaitStarted")
	}

	taken := func(node *harness.Server) int { return len(node.LogLines("took a turn")) }
	harness.Until(t, "every turn is logged", func() bool { return taken(a)+taken(b) == turns })
	if taken(a) == 0 {
		a, b = b, a
	}
	require.Equal(t, turns, taken(a))
	a.Stop()
	b.Send(run.ID, "go", `"stop"`)
	requireResult(t, "1", b.Result(run.ID))
	require.Empty(t, b.Events(run.ID).Of("WorkflowResumed"))
}
