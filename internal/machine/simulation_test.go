package machine_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/script"
)

// TestSimulation drives real machines and scripts on three nodes through faults. The nodes, the store and the handler
// are models. SATAY_TEST_SEEDS says how many seeds to play, and -run 'TestSimulation$/^seed=17$' plays one again.
func TestSimulation(t *testing.T) {
	t.Parallel()
	sandbox, seeds := newSandbox(t), seedCount(t)
	var (
		players errgroup.Group
		mu      sync.Mutex
	)
	players.SetLimit(runtime.GOMAXPROCS(0))
	played, total := 0, map[fault]int{}
	for seed := 1; seed <= seeds && !t.Failed(); seed++ {
		players.Go(func() error {
			t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
				injected := simulate(t, sandbox, seed).injected
				mu.Lock()
				defer mu.Unlock()
				for f, count := range injected {
					total[f] += count
				}
				played++
			})
			return nil
		})
	}
	require.NoError(t, players.Wait())
	if played == seeds {
		for _, f := range faults {
			t.Logf("%8d  %s", total[f], f)
			require.NotZero(t, total[f], "no seed had this fault: %s", f)
		}
	}
}

func TestOneSeedGivesOneHistory(t *testing.T) {
	t.Parallel()
	first, second, previous := newSandbox(t), newSandbox(t), ""
	for seed := 1; seed <= 1+min(seedCount(t)/10, 100); seed++ {
		history := simulate(t, first, seed).log.String()
		require.Equal(t, history, simulate(t, second, seed).log.String(), "seed %d", seed)
		require.NotEqual(t, previous, history, "seed %d", seed)
		previous = history
	}
}

func seedCount(t *testing.T) int {
	if text := os.Getenv("SATAY_TEST_SEEDS"); text != "" {
		count, err := strconv.Atoi(text)
		require.NoError(t, err, "SATAY_TEST_SEEDS")
		return count
	}
	return 200
}

// The ledger uses every primitive, and has one right result whatever happens. Its task adds one.
const (
	ledger = `
		if (input.sum === undefined) {
			const [a, b] = await Promise.all([tasks.add(input.n), workflows.clerk(10), sleep(2)]);
			const items = await map(tasks.add, [a, b, 100], {key: (n) => n, concurrency: 2});
			await workflows.clerk(0, {detach: true});
			continueAsNew({sum: items.reduce((sum, n) => sum + n)});
		}
		const missed = await waitForAnyEvent(["never", "nor"], {timeout: 3});
		await waitForEvent("go");
		return [await tasks.add(input.sum, {key: crypto.randomUUID()}), missed];`
	clerk        = `await sleep(1); return tasks.add(input);`
	ledgerInput  = `{"n":1}`
	ledgerResult = `[117,null]`
)

// Runs of rival compete for the same events.
const rival = `return Promise.all([waitForEvent("x", {timeout: 20}), waitForEvent("x", {timeout: 2})]);`

// simulation is one seed's history.
type simulation struct {
	*service
	random *rand.Rand
	log    strings.Builder
	// Faults are injected until the move calmFrom, and the more rarely the greater rarity is.
	moves, calmFrom, rarity int
	injected                map[fault]int

	nodes []*node
	jobs  []job
	names int

	guards map[*run]*guard
	offers []*offer // all that were ever made
	// unanswered holds the starts that the client has not had acknowledged, by run id.
	unanswered map[string]*machine.Start
	starts     []string
	cancelled  map[*run]bool

	attempts map[attemptID]*attemptRecord
	replies  map[string][]byte // the handler's memory, by idempotency key
	calls    map[callID]*callRecord
}

// job is something that will happen, at a moment that the seed picks. A node's jobs freeze and die with it.
type job struct {
	node *node
	do   func()
}

func simulate(t *testing.T, sandbox *script.Sandbox, seed int) *simulation {
	s := &simulation{
		service: newService(t, sandbox), random: rand.New(rand.NewPCG(uint64(seed), 0)), injected: map[fault]int{},
		guards: map[*run]*guard{}, cancelled: map[*run]bool{}, attempts: map[attemptID]*attemptRecord{},
		replies: map[string][]byte{}, calls: map[callID]*callRecord{},
	}
	defer func() {
		for _, n := range s.nodes {
			n.close()
		}
		if t.Failed() {
			t.Logf("seed %d failed after this history:\n%s", seed, &s.log)
		}
	}()
	s.setUp()
	for ; s.move(); s.moves++ {
		require.Less(t, s.moves, 200_000, "the runs never end")
	}
	s.checkEnd()
	return s
}

func (s *simulation) setUp() {
	s.calmFrom, s.rarity = 200+s.random.IntN(1000), 1<<s.random.IntN(3)
	if s.chance(3) {
		s.config.Scrub = redaction.New(redaction.DefaultPatterns, nil)
	}
	s.opened = func(r *run) { s.guards[r] = &guard{inputs: map[string]journal.Signal{}} }
	s.tasks["once"] = machine.Policy{SideEffect: true, Idempotent: true}
	s.tasks["thrice"] = machine.Policy{Retries: 2, BackoffBase: 1, BackoffCap: 60}
	s.tasks["add"] = s.tasks["thrice"]
	s.tasks["later"] = later
	s.deploy("ledger", module(ledger))
	s.deploy("clerk", module(clerk))
	s.deploy("rival", module(rival))
	s.generate("leaf", 0)
	s.generate("middle", 1, "leaf")
	s.generate("main", 2, "middle", "leaf")
	s.unanswered = map[string]*machine.Start{
		"ledger": {Workflow: "ledger", Input: []byte(ledgerInput)},
		"main":   {Workflow: "main", Input: []byte(`{"token":"` + secret + `"}`)},
		"middle": {Workflow: "middle"},
		"rival1": {Workflow: "rival"},
		"rival2": {Workflow: "rival"},
	}
	s.starts = sortedKeys(s.unanswered)
	for range 3 {
		s.nodes = append(s.nodes, s.newNode())
	}
}

func (s *simulation) generate(workflow string, depth int, children ...string) {
	sources := rapid.Custom(func(t *rapid.T) string { return writer{t, children}.workflow(depth) })
	source := sources.Example(int(s.random.Int32()))
	s.logf("workflow %s: %s", workflow, source)
	s.deploy(workflow, source)
}

func (s *simulation) logf(format string, args ...any) { fmt.Fprintf(&s.log, format+"\n", args...) }

func (s *simulation) chance(oneIn int) bool { return s.random.IntN(oneIn) == 0 }

func pick[T any](s *simulation, from []T) T { return from[s.random.IntN(len(from))] }

func (s *simulation) name(prefix string) string {
	s.names++
	return prefix + strconv.Itoa(s.names)
}

// Busy is only asked by retries, of which the simulation makes none.
func (*simulation) Busy(string) string { return "" }

// NewRun never gives a name twice, so a child that is started twice shows as two runs.
func (s *simulation) NameRun(string, uint64, string) journal.Epoch { return epoch(s.name("run")) }

// later queues a job of a node, or with nil one of the network or the database.
func (s *simulation) later(n *node, do func()) {
	if n == nil || !n.dead {
		s.jobs = append(s.jobs, job{n, do})
	}
}

// move lets one thing happen, and reports false when nothing can any more.
func (s *simulation) move() bool {
	s.disturb()
	if s.chance(5) && s.poll() || s.runJob() || s.poll() || s.thaw() {
		return true
	}
	return s.askToStart() || s.passTime() || s.answerWait()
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
	i := pick(s, ready)
	do := s.jobs[i].do
	s.jobs = slices.Delete(s.jobs, i, i+1)
	do()
	return true
}

// poll has one node's scheduler read one row that is due.
func (s *simulation) poll() bool {
	first := s.random.IntN(len(s.nodes))
	for i := range s.nodes {
		n := s.nodes[(first+i)%len(s.nodes)]
		if n.frozen() || n.draining {
			continue
		}
		if due := s.front(n.lease); len(due) > 0 {
			o := pick(s, due)
			s.offers = append(s.offers, &o)
			n.offer(&o)
			if s.inject(duplicateOffer, 10) {
				pick(s, s.nodes).offer(&o)
			}
			return true
		}
	}
	return false
}

// askToStart has the client send, or send again, a start that has not been acknowledged.
func (s *simulation) askToStart() bool {
	if len(s.unanswered) == 0 {
		return false
	}
	id, n := pick(s, sortedKeys(s.unanswered)), pick(s, s.nodes)
	start := s.unanswered[id]
	s.later(n, func() {
		if s.runs[id] != nil {
			delete(s.unanswered, id)
			return
		}
		o, err := machine.Open(&s.config, start, s.newest[start.Workflow], epoch(id), s.now)
		require.NoError(s.t, err)
		n.post(id, mail{birth: o})
	})
	return true
}

// passTime moves the clock to the next row that time makes due.
func (s *simulation) passTime() bool {
	var times []time.Time
	for _, r := range s.order {
		for _, row := range r.rows {
			if row.DueAt.After(s.now) {
				times = append(times, row.DueAt)
			}
		}
	}
	if len(times) > 0 {
		s.now = slices.MinFunc(times, time.Time.Compare)
	}
	return len(times) > 0
}

// answerWait sends an event to a wait that nothing else would end.
func (s *simulation) answerWait() bool {
	for _, r := range s.order {
		if items := sortedKeys(r.waits); len(items) > 0 {
			w := r.waits[pick(s, items)]
			s.sendEvent(r, pick(s, w.Types), w.Key)
			return true
		}
	}
	return false
}

// sendEvent sends an event whose payload is its position.
func (s *simulation) sendEvent(to *run, eventType, key string) {
	s.send(to, eventType, key, fmt.Sprint(s.sends+1))
	s.logf("event %d is sent: %s %q", s.sends, eventType, key)
}
