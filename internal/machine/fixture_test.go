package machine_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/recovery"
	"github.com/satay-go/satay/internal/redaction"
)

// fixture is a run as some release stored it. Such runs are in users' stores, so a fixture is never changed: if one no
// longer replays, the code is wrong.
type fixture struct {
	RunID    string                    `json:"run_id"`
	Source   string                    `json:"source"`
	Tasks    map[string]machine.Policy `json:"tasks"`
	Redacted bool                      `json:"write_redaction"`
	Events   []storedEvent             `json:"events"`
	Twins    []storedTwin              `json:"twins"`
}

type storedTwin struct {
	Data   journal.Twin `json:"data"`
	Output string       `json:"output,omitempty"`
}

// keepFixture stores a run under -update, unless this engine version has a fixture of that name.
func (s *service) keepFixture(name string, r *run) {
	path := fmt.Sprintf("testdata/journals/v%d/%s.json", machine.EngineVersion, name)
	if _, err := os.Stat(path); !*update || err == nil {
		require.NoError(s.t, err, "add the fixture with -update")
		return
	}
	f := fixture{RunID: r.ID, Source: s.sources[r.CodeVersion], Tasks: s.tasks, Redacted: s.config.Scrub != nil}
	for i := range r.events {
		f.Events = append(f.Events, store(s.t, &r.events[i]))
	}
	for _, twin := range r.twins {
		f.Twins = append(f.Twins, storedTwin{twin, string(twin.Output)})
	}
	text, err := journal.Marshal(f)
	require.NoError(s.t, err)
	require.NoError(s.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(s.t, os.WriteFile(path, append(text, '\n'), 0o644))
}

func TestStoredJournalsStillReplay(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob("testdata/journals/*/*.json")
	require.NoError(t, err)
	types := map[journal.Type]bool{}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			rec := readFixture(t, path)
			for n := 1; n < len(rec.events); n++ {
				rec.checkFork(n)
				if rec.resumable(n) {
					rec.checkContinuation(n)
				}
			}
			for i := range rec.events {
				types[rec.events[i].Type] = true
			}
		})
	}
	require.Len(t, types, 22, "the fixtures should have every type of event")
}

// recording is the world as a stored journal says that it was.
type recording struct {
	*service
	runID  string
	events []journal.Event
	twins  []journal.Twin
	code   machine.Code
}

func readFixture(t *testing.T, path string) *recording {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	var f fixture
	require.NoError(t, json.Unmarshal(text, &f))
	rec := &recording{service: newService(t, newSandbox(t)), runID: f.RunID}
	rec.tasks = f.Tasks
	if f.Redacted {
		rec.config.Scrub = redaction.New(redaction.DefaultPatterns, nil)
	}
	rec.code.Program, err = rec.config.Sandbox.Compile(f.Source)
	require.NoError(t, err)
	for _, row := range f.Events {
		rec.events = append(rec.events, row.event(t))
	}
	for i, twin := range f.Twins {
		if twin.Data.Number = i + 1; twin.Output != "" {
			twin.Data.Output = []byte(twin.Output)
		}
		rec.twins = append(rec.twins, twin.Data)
	}
	return rec
}

func (*recording) Newest(string) (string, bool) { return "", true }

// Admit leaves each attempt for the moment at which the journal has it.
func (*recording) Admit(_ string, queued bool) bool { return queued }

func (*recording) Busy(string) string { return "" }

func (rec *recording) NameRun(_ string, _ uint64, identity string) (epoch journal.Epoch) {
	for i := range rec.events {
		if p := &rec.events[i].Payload; p.Identity == identity {
			epoch.RunID = p.ChildRunID + p.ContinuedAs
		}
	}
	return epoch
}

func (rec *recording) summary() journal.Run {
	created := &rec.events[0].Payload
	return journal.Run{ID: rec.runID, Workflow: created.WorkflowName, Status: journal.Running}
}

// checkFork shows that the first n events can be copied by a fork, whatever comes after them.
func (rec *recording) checkFork(n int) {
	plan := recovery.Fork{Keep: n, Epoch: epoch("fork"), Code: rec.code, ReuseKeys: true}
	source := &recovery.Source{Run: rec.summary(), Events: rec.events, Twins: rec.twins}
	_, err := plan.Draft(&rec.config, source, startTime)
	require.NoError(rec.t, err, "through event %d", n)
}

// resumable reports whether a run could go on from its first n events. It cannot inside what a fork copied, or between
// events that are always stored together.
func (rec *recording) resumable(n int) bool {
	rest := rec.events[n:]
	if rest[0].Type == journal.TaskFailed || rest[0].Type == journal.WorkflowCancelled ||
		slices.ContainsFunc(rest, func(e journal.Event) bool { return e.Type == journal.RunForked }) {
		return false
	}
	last := rec.events[n-1].Type
	reusing := slices.ContainsFunc(rest, func(e journal.Event) bool { return e.Payload.Reused })
	return last == journal.RunForked || !reusing
}

// checkContinuation loads the first n events, gives the inputs that the rest came from, and expects the rest.
func (rec *recording) checkContinuation(n int) {
	m := machine.Load(&rec.config, rec, rec.code, &machine.Stored{
		Run: rec.summary(), Events: rec.events[:n:n], Twins: rec.twins, Behind: true,
	})
	defer m.Close()
	m.Advance(rec.events[n].Time)
	for from := n; ; {
		for _, e := range m.Flush().Events {
			if rec.events[0].Payload.EngineVersion == 1 { // It recorded less of these two.
				if e.Payload.EngineVersion = 0; e.Payload.Error != nil {
					e.Payload.Error = new(*e.Payload.Error)
					e.Payload.Error.Data = nil
				}
			}
			want, got := store(rec.t, &rec.events[n]), store(rec.t, &e)
			require.Equal(rec.t, fmt.Sprintf("%d %s %s %s", want.Micros, want.Type, want.Payload, want.Value),
				fmt.Sprintf("%d %s %s %s", got.Micros, got.Type, got.Payload, got.Value), "event %d, from %d", n+1, from)
			n++
		}
		if n == len(rec.events) {
			return
		}
		rec.cause(m, n)
		require.Greater(rec.t, m.Seq(), int64(n), "from %d, nothing led to event %d", from, n+1)
	}
}

// cause gives the input that led to the event at index n.
func (rec *recording) cause(m *machine.Machine, n int) {
	e := &rec.events[n]
	p := &e.Payload
	tell := func(p *journal.Payload, status journal.Status) {
		child := &journal.Run{ID: p.ChildRunID, Status: status, Result: e.Value, Error: p.Error}
		m.ChildChanged(&journal.Parent{Identity: p.Identity, ChildRunID: p.ChildRunID}, child, e.Time)
	}
	callBack := func() {
		if m.Seq() == int64(n) { // No request was open.
			m.CallBack(&journal.Callback{
				Identity: p.Identity, Attempt: p.Attempt, Result: e.Value, Error: p.Error, Usage: p.Usage,
			}, e.Time)
		}
	}
	switch e.Type {
	case journal.TaskAttemptAccepted:
		m.Finish(p.Identity, p.Attempt, &journal.Outcome{Accepted: true}, e.Time)
	case journal.WorkflowCancelRequested:
		m.RequestCancel(*p.Reason, e.Time)
	case journal.TaskAttemptStarted:
		m.Due(p.Identity, e.Time)
	case journal.TaskCompleted:
		m.Finish(p.Identity, p.Attempt, &journal.Outcome{Result: e.Value, Usage: p.Usage}, e.Time)
		callBack()
	case journal.TaskAttemptFailed:
		outcome := &journal.Outcome{Error: p.Error, Status: p.Status, Body: e.Value, Usage: p.Usage}
		m.Finish(p.Identity, p.Attempt, outcome, e.Time)
		callBack()
	case journal.TimerFired:
		m.Wake(p.Identity, nil, e.Time)
	case journal.ExternalEventReceived:
		m.Wake(p.Identity, &journal.Sent{Position: 1, Type: p.EventType, Key: p.Key, Payload: e.Value}, e.Time)
	case journal.ChildWorkflowCompleted:
		tell(p, journal.Completed)
	case journal.ChildWorkflowFailed:
		tell(p, journal.Failed)
	case journal.WorkflowWaiting: // Its children parked. They are woken again, as the journal does not say when.
		for _, status := range []journal.Status{journal.Waiting, journal.Running} {
			for i := range n {
				if rec.events[i].Type == journal.ChildWorkflowScheduled {
					tell(&rec.events[i].Payload, status)
				}
			}
		}
	case journal.WorkflowResumed:
		m.Resume(func(call string, _ int) bool { return !slices.Contains(p.Interrupted, call) }, e.Time)
	case journal.WorkflowCancelled:
		m.Cancel(*p.Reason, e.Time)
	default:
	}
}
