package script

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// queueUp makes a goroutine wait for a slot, and send its name once it has one.
func queueUp(t *testing.T, s *slots, code *module, name string, served chan<- string) {
	waiting := func() int {
		s.mu.Lock()
		defer s.mu.Unlock()
		return len(s.waiting[code])
	}
	before := waiting()
	go func() { s.take(code); served <- name }()
	require.Eventually(t, func() bool { return waiting() > before }, patience, time.Millisecond)
}

func TestWorkflowsGetSlotsInRotation(t *testing.T) {
	t.Parallel()
	s, served := newSlots(1, fixedShare(1)), make(chan string)
	codes := map[byte]*module{'a': {}, 'b': {}, 'c': {}}
	s.take(codes['a'])
	for _, name := range []string{"a1", "a2", "a3", "b1", "b2", "c1"} {
		queueUp(t, s, codes[name[0]], name, served)
	}
	s.give(codes['a'])
	for _, want := range []string{"a1", "b1", "c1", "a2", "b2", "a3"} {
		require.Equal(t, want, <-served)
		s.give(codes[want[0]])
	}
	require.Zero(t, s.used+len(s.held)+len(s.waiting)+len(s.rotation))
}

func TestAWorkflowWithALongTurnLeavesMostShortTurnSlotsToOthers(t *testing.T) {
	t.Parallel()
	p, served := newUnwatched(t), make(chan string)
	slow, s := occupy(t, p, time.Minute).code, p.shortTurnSlots
	p.bill(0, 0)
	p.bill(timeSlice, timeSlice)
	for s.tryTake(slow) {
	}
	require.Equal(t, processors(), s.inUse())
	queueUp(t, s, slow, "slow", served)
	require.True(t, s.tryTake(&module{}))
	s.give(slow)
	require.Equal(t, "slow", <-served)
}
