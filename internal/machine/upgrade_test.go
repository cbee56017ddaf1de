package machine_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
)

func TestARunThatIsUpgradedDuringAPauseKeepsItsPatches(t *testing.T) {
	t.Parallel()
	s := serviceWith(t, `const a = ctx.patched("a"); await ctx.sleep(60); return a;`)
	r := s.start("a", &machine.Start{Workflow: "w"})
	s.deploy("w", module(`const early = [ctx.patched("a"), ctx.patched("b")]; await ctx.sleep(60);
		return [early, ctx.patched("b"), ctx.patched("c")];`))
	// Each step has a new machine, as in the driver.
	step := func(decide func(*machine.Machine) machine.Ready) *machine.Ready {
		r.drop()
		s.load(r)
		ready := decide(r.machine)
		s.write(r, &ready)
		return &ready
	}
	take := func(in machine.Input) *machine.Ready {
		return step(func(m *machine.Machine) machine.Ready { return m.Step(s.now, in) })
	}

	take(machine.SetPaused{SetPaused: journal.SetPaused{Paused: true, Reason: "a bug"}})
	s.now = s.now.Add(time.Minute)
	require.Empty(t, take(machine.TimerDue{Item: "@timer:0"}).Events)
	upgraded := step(func(m *machine.Machine) machine.Ready {
		ready, err := m.Upgrade(s.now, s.newest["w"], s.code(s.newest["w"]))
		require.NoError(t, err)
		return ready
	})
	require.True(t, upgraded.Shelving.Paused)
	require.False(t, take(machine.SetPaused{}).Shelving.Paused)
	take(machine.TimerDue{Item: "@timer:0"})

	require.JSONEq(t, `[[true,false],false,true]`, string(r.Result.Data))
	s.keepFixture("upgraded", r)
}
