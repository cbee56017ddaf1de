package simulation

import (
	"cmp"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/flow"
)

const (
	maxMoves = 50_000
	// longestPause is the most that a driver waits before it tries a step again.
	longestPause = time.Second
)

// simulation is one seed's history.
type simulation struct {
	t       *testing.T
	seed    uint64
	random  *rand.Rand
	history strings.Builder
	// errors is what the nodes log. It is no part of the history, since it has no fixed order.
	errors strings.Builder
	log    *slog.Logger

	// Faults are injected until the move calmFrom, and the more rarely the greater rarity is.
	moves, calmFrom, rarity int
	injected                map[fault]int
	writeRedaction          bool

	db    *database
	nodes []*node
	names int
	// now is the manual clock as the store has it. A node's may be behind.
	now  time.Time
	jobs []job
	// pausing says that a driver may be waiting to try a step again.
	pausing bool
	offers  []offer // all that were ever made

	mu       sync.Mutex
	arrivals []arrival

	// editor is the node through which definitions are put.
	editor   *node
	tasks    map[string]*catalog.Task
	sources  map[string]string
	settings map[string]flow.Workflow
	// downUntil is when the handler's outage ends.
	downUntil time.Time
	starts    []*start
	record
}

// job is something that will happen, at a moment that the seed picks. A node's jobs freeze and die with it.
type job struct {
	node *node
	do   func()
}

// arrival is what one of a node's goroutines has left for the simulation's. Those of one move are put in order by key.
type arrival struct {
	key string
	job
}

func simulate(t *testing.T, seed int) *simulation {
	s := &simulation{
		seed: uint64(seed), random: rand.New(rand.NewPCG(uint64(seed), 0)), injected: map[fault]int{}, now: clock.Origin,
		tasks: map[string]*catalog.Task{}, settings: map[string]flow.Workflow{}, record: newRecord(),
		sources: map[string]string{}, db: newDatabase(t, onPostgres(seed)),
	}
	s.log = slog.New(slog.NewTextHandler(&s.errors, &slog.HandlerOptions{Level: slog.LevelError}))
	synctest.Test(t, func(t *testing.T) {
		s.t = t
		defer s.tearDown()
		for s.setUp(); s.move(); s.moves++ {
			require.Less(t, s.moves, maxMoves, "the runs never end")
		}
		for _, check := range endChecks {
			check(s)
		}
	})
	return s
}

func (s *simulation) setUp() {
	s.calmFrom, s.rarity, s.writeRedaction = 300+s.random.IntN(1200), 1<<s.random.IntN(3), s.chance(3)
	if s.db.shared() { // There are few such seeds, and only they have changes of owner.
		s.rarity = 1
	}
	s.db.connect(s.t)
	s.startNode()
	s.editor = s.nodes[0]
	turn := s.seed
	if s.db.shared() { // These take turns among themselves, beginning with the cheapest list.
		turn = s.seed/postgresEvery - 1
	}
	for _, define := range workloads[turn%uint64(len(workloads))] {
		define(s)
	}
	if isShort(int(s.seed)) {
		s.random.Shuffle(len(s.starts), func(i, j int) { s.starts[i], s.starts[j] = s.starts[j], s.starts[i] })
		s.starts = s.starts[:max(1, len(s.starts)/4)]
	}
	for s.db.shared() && len(s.nodes) < 3 {
		s.startNode()
	}
}

func (s *simulation) tearDown() {
	for len(s.nodes) > 0 {
		s.nodes[0].close(false)
	}
	s.db.close(s.t)
	if s.t.Failed() {
		s.t.Logf("seed %d failed after this history:\n%s\nThe nodes logged:\n%s", s.seed, &s.history, &s.errors)
	}
}

func (s *simulation) logf(format string, args ...any) { fmt.Fprintf(&s.history, format+"\n", args...) }

func (s *simulation) chance(oneIn int) bool { return s.random.IntN(oneIn) == 0 }

func pick[T any](s *simulation, from ...T) T { return from[s.random.IntN(len(from))] }

func (s *simulation) name(prefix string) string {
	s.names++
	return fmt.Sprint(prefix, s.names)
}

// later queues a job of a node, or with nil one of the network or the database.
func (s *simulation) later(n *node, do func()) {
	if n == nil || !n.dead {
		s.jobs = append(s.jobs, job{n, do})
	}
}

// arrive has the simulation's goroutine call do before the next move. key must tell it from the node's other arrivals.
func (n *node) arrive(key string, do func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.arrivals = append(n.arrivals, arrival{key, job{n, do}})
}

// settle waits until every goroutine is blocked, and takes what they have left.
func (s *simulation) settle() {
	synctest.Wait()
	s.mu.Lock()
	arrivals := s.arrivals
	s.arrivals = nil
	s.mu.Unlock()
	slices.SortFunc(arrivals, func(a, b arrival) int {
		return cmp.Or(cmp.Compare(a.node.id, b.node.id), cmp.Compare(a.key, b.key))
	})
	for _, a := range arrivals {
		if !a.node.dead {
			a.do()
		}
	}
}

// move lets one thing happen, and reports false when nothing can any more.
func (s *simulation) move() bool {
	s.disturb()
	s.settle()
	defer s.settle()
	if s.chance(20) && s.endPauses() || s.chance(12) && pick(s, s.nodes...).schedule() || s.runJob() {
		return true
	}
	first := s.random.IntN(len(s.nodes))
	inTurn := slices.Concat(s.nodes[first:], s.nodes[:first])
	if slices.ContainsFunc(inTurn, (*node).schedule) || s.endPauses() || s.thaw() {
		return true
	}
	for _, check := range idleChecks {
		check(s)
	}
	if s.askToStart() || s.retryAnyRun(func(r *run) bool { return !r.retryAcknowledged }) {
		return true
	}
	resume := s.nodes[0].resumeAnyRun
	return s.chance(2) && resume() || s.passTime() || resume() || s.answerWait() || s.cancelHungRun()
}

func (s *simulation) runJob() bool {
	var ready []int
	for i, j := range s.jobs {
		if j.node == nil || !j.node.frozen() {
			ready = append(ready, i)
		}
	}
	if len(ready) == 0 {
		return false
	}
	i := pick(s, ready...)
	do := s.jobs[i].do
	s.jobs = slices.Delete(s.jobs, i, i+1)
	do()
	return true
}

// endPauses moves the bubble's time, which stands for real time, if a driver may be waiting for that.
func (s *simulation) endPauses() bool {
	if !s.pausing {
		return false
	}
	s.pausing = false
	time.Sleep(longestPause)
	return true
}

// passTime moves the manual clock to the next row that time makes due, or limit that it lifts.
func (s *simulation) passTime() bool {
	next, ok := s.db.nextDue(s.t, s.now)
	for lane := range s.dueLanes() {
		if _, until := s.heldUntil(lane); !until.IsZero() && (!ok || until.Before(next)) {
			next, ok = until, true
		}
	}
	if ok {
		s.advance(s.nodes[0], next.Sub(s.now))
	}
	return ok
}

// advance moves the manual clock. Scheduler.Advance would also wait for what comes due, which the seed must order.
func (s *simulation) advance(n *node, by time.Duration) {
	var err error
	s.now, err = n.store.AdvanceManualTime(s.t.Context(), clock.Origin, by)
	require.NoError(s.t, err)
	n.clock.MoveTo(s.now)
	s.spreadNews()
}

// spreadNews lets each node learn, in its own time, that the clock or a definition has changed.
func (s *simulation) spreadNews() {
	for _, n := range s.nodes {
		if s.db.shared() {
			s.later(n, n.refresh)
		}
	}
}
