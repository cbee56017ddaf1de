package script

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/script/quickjs"
)

const patience = time.Minute

// bill is one tick of a watchdog.
func (p *workers) bill(period, used time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.charge(period, used)
}

func (p *workers) running() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.busy)
}

func (s *slots) inUse() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.used
}

// newUnwatched makes workers that only the test bills.
func newUnwatched(t *testing.T) *workers {
	p := newWorkers()
	p.tick = time.Hour
	t.Cleanup(p.close)
	return p
}

// occupy starts a turn that never gives way, and lasts as long as the test.
func occupy(t *testing.T, p *workers, limit time.Duration) *worker {
	v, entered, left := &vm{VM: &quickjs.VM{}}, make(chan struct{}), make(chan any)
	go func() { left <- p.run(v, &module{}, limit, func() { close(entered); <-t.Context().Done() }) }()
	t.Cleanup(func() { <-left })
	select {
	case <-entered:
	case <-time.After(patience):
		t.Fatal("the turn got no worker")
	}
	return v.worker
}

func TestATurnIsChargedItsShareOfTheProcessors(t *testing.T) {
	t.Parallel()
	p := newUnwatched(t)
	w := occupy(t, p, time.Minute)
	p.bill(time.Hour, time.Hour) // It began at some time in this period.
	p.bill(time.Second, 4*time.Second)
	require.Equal(t, 59*time.Second, w.left, "a turn uses one processor at most")
	p.bill(time.Hour, time.Second)
	require.Equal(t, 58*time.Second, w.left, "other processes had the machine")
	for range 19 {
		occupy(t, p, time.Minute)
	}
	p.bill(10*time.Second, 20*time.Second)
	require.Equal(t, 57*time.Second, w.left, "twenty turns shared two processors")
}

func TestNativeLoopsGiveUpTheirShortTurnSlots(t *testing.T) {
	t.Parallel()
	p := newUnwatched(t)
	for range p.shortTurnSlots.total {
		occupy(t, p, time.Minute)
	}
	p.bill(0, 0)
	p.bill(nativeAfter, time.Hour)
	require.Zero(t, p.shortTurnSlots.inUse())
	occupy(t, p, time.Minute)
	p.bill(0, 0)
	p.bill(nativeAfter, time.Hour)
	require.Equal(t, 1, p.shortTurnSlots.inUse(), "there is a bound to how many run on without such a slot")
}

func TestRunawaysStallNoOtherTurn(t *testing.T) {
	t.Parallel()
	heavy(t)
	s := newSandbox(t, testLimits)
	s.workers.shortTurnSlots, s.workers.longTurnSlots = newSlots(2, fixedShare(2)), newSlots(1, fixedShare(1))
	p, err := s.Compile(workflow(`let n = 0; while (n < input) n++; return n`))
	require.NoError(t, err)
	const runaways = 4
	ends := make(chan Turn, runaways+2)
	play := func(input string) {
		_, turn := s.Start(p, []byte(input), testEnv)
		ends <- turn
	}
	for range runaways {
		go play("1e300")
	}
	require.Eventually(t, func() bool { return s.workers.longTurnSlots.inUse() == 1 }, patience, time.Millisecond)
	for _, input := range []string{"1", "1000000"} {
		go play(input)
		require.Equal(t, input, result(t, <-ends), "it must end before any runaway does")
	}
	require.Eventually(t, func() bool {
		s.workers.bill(time.Hour, runaways*time.Hour)
		return len(ends) == runaways
	}, patience, time.Millisecond)
	for range runaways {
		require.Contains(t, failure(t, <-ends).Message, "--script-timeout")
	}
	w := s.workers
	require.Zero(t, w.running()+w.shortTurnSlots.inUse()+w.longTurnSlots.inUse()+w.heavyTurnSlots.inUse())
}

func TestALongTurnWithALargeHeapNeedsAHeavySlot(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	p := s.workers
	p.tick = time.Hour
	r, _ := start(t, s, threeCalls, "1")
	var held []int
	r.runTurn(testEnv, func() {
		for _, more := range []int{largeBytes / 2, largeBytes / 2, 1} {
			r.vm.NewString(strings.Repeat("x", more))
			p.yieldSlot(r.vm.worker)
			held = append(held, p.heavyTurnSlots.inUse())
		}
	})
	require.Equal(t, []int{0, 1, 1}, held)
	require.Zero(t, p.heavyTurnSlots.inUse())
}

func TestAReplayedTurnHasALongerLimit(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	s.workers.tick = time.Hour
	r, _ := start(t, s, threeCalls, "1")
	for replaying, want := range map[bool]time.Duration{false: testLimits.Time, true: 10 * testLimits.Time} {
		var left time.Duration
		r.runTurn(Env{Replaying: replaying}, func() { left = r.vm.worker.left })
		require.Equal(t, want, left)
	}
}
