package machine_test

import (
	"cmp"
	"flag"
	"hash/fnv"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/recovery"
	"github.com/satay-go/satay/internal/script"
	"github.com/satay-go/satay/tests/workflowgen"
)

var (
	update    = flag.Bool("update", false, "rewrite the scenarios' transcripts, and add the fixtures that are missing")
	startTime = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.checks", "50") // Each case plays dozens of runs. The command line can ask for more.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	goleak.VerifyTestMain(m)
}

func newSandbox(t testing.TB) *script.Sandbox {
	limits := journal.DefaultLimits
	s := script.New(script.Limits{
		Time: time.Minute, MemoryBytes: 256 << 20, ValueBytes: limits.ValueBytes, ValueDepth: limits.ValueDepth,
		KeyBytes: limits.KeyBytes, MapItems: limits.MapItems,
	})
	t.Cleanup(s.Close)
	return s
}

// module wraps the body of a workflow's function.
var module = workflowgen.Module

const secret = workflowgen.Secret

// service feeds machines, with maps in place of the store, the catalog and the network.
type service struct {
	t      require.TestingT
	config machine.Config
	now    time.Time

	tasks    map[string]machine.Policy
	newest   map[string]string
	sources  map[string]string // by code version, as programs is
	programs map[string]*script.Program
	admit    func(task string) bool
	settings map[string]*flow.Workflow
	placed   map[string]flow.Placement // by run id

	runs  map[string]*run
	order []*run
	inbox []letter
	sends int64
	blobs map[string][]byte

	// forget says whether to drop a run's machine after a step.
	forget func() bool
	// committed sees each step once it is stored, and opened each new run.
	committed func(*run, *machine.Ready)
	opened    func(*run)
}

// run is a run's rows, and what the engine holds of it in memory.
type run struct {
	journal.Run
	chain  string
	events []journal.Event
	twins  []journal.Twin
	rows   map[string]journal.Work
	waits  map[string]journal.Wait
	parked map[string]bool // of the waits
	// cancels are the run's signals to stop, and changed the run ids of the children that have signalled it.
	cancels []journal.Cancel
	changed map[string]bool
	// children is the status in which the run last saw each of its children.
	children map[string]journal.Status
	joined   map[string]*journal.Parent // of the children, by run id

	machine  *machine.Machine
	requests map[string]machine.Attempt
	answered []string // the calls for which the present step has had a callback
	sent     []machine.Attempt
	logs     []string
}

func newService(t require.TestingT, sandbox *script.Sandbox) *service {
	s := &service{
		t: t, config: machine.Config{Sandbox: sandbox, Limits: journal.DefaultLimits}, now: startTime,
		tasks: map[string]machine.Policy{}, newest: map[string]string{}, sources: map[string]string{},
		programs: map[string]*script.Program{}, runs: map[string]*run{}, blobs: map[string][]byte{},
		settings: map[string]*flow.Workflow{}, placed: map[string]flow.Placement{},
		admit: func(string) bool { return true }, forget: func() bool { return false }, opened: func(*run) {},
	}
	s.committed, s.config.Values.Load = s.audit, s.loadBlob
	return s
}

func (s *service) close() {
	for _, r := range s.order {
		r.drop()
	}
}

func (r *run) drop() {
	if r.machine != nil {
		r.machine.Close()
		r.machine = nil
	}
}

func (s *service) Task(name string) (machine.Policy, bool) {
	policy, ok := s.tasks[name]
	return policy, ok
}

func (s *service) Newest(workflow string) (string, bool) {
	version, ok := s.newest[workflow]
	return version, ok
}

func (s *service) Admit(lane journal.Lane, _ bool) machine.Slot {
	switch task := lane.Name; {
	case !s.admit(task):
		return machine.NoSlot
	case s.callsBack(task):
		return machine.StoredSlot
	}
	return machine.LocalSlot
}

func (s *service) callsBack(task string) bool { return s.tasks[task].Timeout > 0 }

func (s *service) Busy(runID string) string {
	if last := s.successor(s.runs[runID]); !last.Status.Terminal() {
		return last.ID
	}
	return ""
}

func (s *service) Undeliverable(runID string) *journal.Error {
	if s.runs[runID] == nil {
		return journal.Errorf(journal.UnknownRunError, "no such run")
	}
	return nil
}

func (s *service) NameRun(startedBy string, _ uint64, identity string) journal.Epoch {
	if identity == "" {
		return epoch(startedBy + "+")
	}
	return epoch(startedBy + "/" + strings.TrimPrefix(identity[1:], "child:"))
}

func epoch(runID string) journal.Epoch {
	h := fnv.New64a()
	h.Write([]byte(runID))
	return journal.Epoch{RunID: runID, Seed: h.Sum64()}
}

func (s *service) deploy(workflow, source string) {
	program, err := s.config.Sandbox.Compile(source)
	require.NoError(s.t, err, source)
	version := "src:" + journal.Digest(source)[:16]
	s.newest[workflow], s.sources[version], s.programs[version] = version, source, program
}

func (s *service) code(version string) machine.Code {
	return machine.Code{Program: s.programs[version]}
}

func (s *service) start(id string, start *machine.Start) *run {
	o, err := machine.NewRun(&s.config, start, s.newest[start.Workflow], epoch(id), s.now)
	require.NoError(s.t, err)
	return s.begin(o)
}

func (s *service) source(r *run) *recovery.Source {
	return &recovery.Source{
		Run: r.Run, Events: s.storedEvents(r.events), Twins: s.storedTwins(r.twins), Code: s.code(r.CodeVersion),
	}
}

// draft completes a plan with the newest version, unless it names one.
func (s *service) draft(id string, source *run, plan recovery.Fork) (*recovery.Draft, error) {
	plan.Epoch, plan.CodeVersion = epoch(id), cmp.Or(plan.CodeVersion, s.newest[source.Workflow])
	plan.Code = s.code(plan.CodeVersion)
	return plan.Draft(&s.config, s.source(source), s.now)
}

func (s *service) fork(id string, source *run, plan recovery.Fork) (*run, error) {
	draft, err := s.draft(id, source, plan)
	if err != nil {
		return nil, err
	}
	return s.begin(draft.NewRun), nil
}

func (s *service) retry(id string, source *run) (*run, error) {
	return s.fork(id, source, recovery.Fork{CodeVersion: source.CodeVersion, Retry: &recovery.Retry{}})
}

func (s *service) begin(o *journal.NewRun) *run {
	r := s.insert(o)
	if s.place(r) {
		r.machine = machine.LoadNew(&s.config, s, s.code(r.CodeVersion), o)
		s.step(r, advance)
	}
	return r
}

func (s *service) insert(o *journal.NewRun) *run {
	require.Nil(s.t, s.runs[o.Run.ID], "run %s is opened twice", o.Run.ID)
	r := &run{
		Run: o.Run, chain: o.Chain, events: s.loadedEvents(o.Events), twins: slices.Clone(o.Twins),
		rows: map[string]journal.Work{}, waits: map[string]journal.Wait{}, children: map[string]journal.Status{},
		requests: map[string]machine.Attempt{}, parked: map[string]bool{}, changed: map[string]bool{},
		joined: map[string]*journal.Parent{},
	}
	for i := range r.twins {
		r.twins[i].Output = s.loaded(r.twins[i].Output)
	}
	s.runs[r.ID], s.order = r, append(s.order, r)
	s.opened(r)
	return r
}

// step gives a run some inputs and commits what they come to.
func (s *service) step(r *run, inputs ...input) {
	if r.Status.Terminal() {
		return
	}
	if r.machine == nil {
		s.load(r)
	}
	list := make([]machine.Input, len(inputs))
	for i, in := range inputs {
		list[i] = in(r.machine)
	}
	s.commit(r, new(r.machine.Step(s.now, list...)))
}

func (r *run) behind() bool { return r.rows[journal.AdvanceItem].State == journal.WorkInput }

func (r *run) callbacksDue() map[string]time.Time {
	due := map[string]time.Time{}
	for item, row := range r.rows {
		if row.State == journal.WorkCallback {
			due[item] = row.DueAt
		}
	}
	return due
}

func (s *service) load(r *run) {
	stored := &machine.Stored{
		Run: r.Run, Chain: r.chain, Events: s.storedEvents(r.events), Twins: s.storedTwins(r.twins), Behind: r.behind(),
		CallbacksDue: r.callbacksDue(),
	}
	for id, status := range r.children {
		if status == journal.Waiting {
			stored.WaitingChildren = append(stored.WaitingChildren, id)
		}
	}
	r.machine = machine.Load(&s.config, s, s.code(r.CodeVersion), stored)
}

// write changes a run's own rows.
func (s *service) write(r *run, step *machine.Ready) {
	step.Events = s.loadedEvents(step.Events)
	r.events = append(r.events, step.Events...)
	if summary := step.Summary; summary != nil {
		r.Status, r.FinishedAt, r.Error = summary.Status, summary.FinishedAt, summary.Error
		r.Warnings, r.ContinuedAs = summary.Warnings, summary.ContinuedAs
		r.CodeVersion, r.Pause = summary.CodeVersion, summary.Pause
		if r.Status == journal.Completed {
			r.Result = r.events[len(r.events)-1].Value
		}
	}
	for _, work := range step.Put {
		r.rows[work.Item] = work
	}
	for _, item := range step.Drop {
		delete(r.rows, item)
	}
	if step.Labels != nil {
		r.Labels = step.Labels
	}
	s.changeWaits(r, step.Waits)
}

func (s *service) commit(r *run, step *machine.Ready) {
	s.write(r, step)
	for _, log := range step.Logs {
		r.logs = append(r.logs, string(slices.Concat(log.Args...)))
	}
	if r.Status.Terminal() {
		clear(r.requests)
		step.Attempts = nil
	}
	for _, attempt := range step.Attempts {
		r.requests[attempt.Call], r.sent = attempt, append(r.sent, attempt)
	}
	for i := range step.Events {
		if abandoned, ok := step.Events[i].Body.(journal.WorkAbandoned); ok {
			r.answered = append(r.answered, abandoned.Interrupted...)
		}
	}
	for _, call := range r.answered {
		if rows, _, _ := outstanding(r.events); rows[call].State != journal.WorkInFlight {
			delete(r.requests, call)
		}
	}
	r.answered = nil
	for i := range step.NewRuns {
		if child := &step.NewRuns[i]; child.Joins != "" {
			s.join(r, child)
		}
	}
	s.committed(r, step)
	if r.Status.Terminal() {
		s.tellJoined(r)
	}
	s.openRuns(r, step)
	for _, addressed := range step.Signals {
		to := s.runs[addressed.To]
		switch signal := addressed.Signal.(type) {
		case journal.Cancel:
			to = s.successor(to)
			to.cancels = append(to.cancels, signal)
		case journal.ChildChanged:
			to.changed[signal.ChildRunID] = true
		}
	}
	if s.forget() || r.Status.Terminal() {
		r.drop()
	}
}

func (s *service) openRuns(r *run, step *machine.Ready) {
	for _, child := range step.ChildForks {
		fresh, twin := &step.NewRuns[child.Index], s.runs[child.Source]
		if child.Retry && child.SameInput {
			twin = s.successor(twin)
		}
		plan := recovery.ForkOfChild(&child, fresh, &twin.Run)
		plan.Code = s.code(plan.CodeVersion)
		draft, err := plan.Draft(&s.config, s.source(twin), s.now)
		require.NoError(s.t, err)
		*fresh = *draft.NewRun
	}
	for i := range step.NewRuns {
		if step.NewRuns[i].Joins != "" {
			continue
		}
		next := s.insert(&step.NewRuns[i])
		if s.place(next) {
			next.rows[journal.AdvanceItem] = journal.AdvanceWork(s.now)
		}
		for i := range s.inbox {
			if s.inbox[i].to == r && next.ID == r.ContinuedAs {
				s.inbox[i].to = next
			}
		}
	}
}

// successor is the last run that continues r, or r itself.
func (s *service) successor(r *run) *run {
	for r.ContinuedAs != "" {
		r = s.runs[r.ContinuedAs]
	}
	return r
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
