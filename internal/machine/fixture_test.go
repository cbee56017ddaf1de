package machine_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/flow"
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
	Events   []publicEvent             `json:"events"`
	Twins    []storedTwin              `json:"twins"`
}

// publicEvent is an event with its body as JSON.
type publicEvent struct {
	Seq     int64           `json:"seq"`
	Type    string          `json:"type"`
	Micros  int64           `json:"ts"`
	Payload json.RawMessage `json:"payload"`
	Value   json.RawMessage `json:"value,omitempty"`
}

func publicForm(t require.TestingT, e *journal.Event) publicEvent {
	payload, err := journal.Marshal(e.Body)
	require.NoError(t, err)
	return publicEvent{e.Seq, journal.TypeName(e.Body), e.Time.UnixMicro(), payload, e.Value.Data}
}

func (p publicEvent) String() string {
	return fmt.Sprintf("%d %d %s %s %s", p.Seq, p.Micros, p.Type, p.Payload, p.Value)
}

// event fails the test unless the body gives back the very members of the payload.
func (p publicEvent) event(t require.TestingT) journal.Event {
	body, err := journal.ParseBody(p.Type, p.Payload)
	require.NoError(t, err)
	e := journal.Event{Seq: p.Seq, Time: time.UnixMicro(p.Micros).UTC(), Body: body, Value: journal.JSON(p.Value)}
	var before, after map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(p.Payload, &before))
	require.NoError(t, json.Unmarshal(publicForm(t, &e).Payload, &after))
	if p.Type == "TaskAttemptFailed" && before["next_delay"] == nil {
		before["next_delay"] = journal.Null // The first release added it when it showed the event.
	}
	require.Equal(t, before, after, p)
	return e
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
	f := fixture{RunID: r.ID, Source: s.sources[r.CodeVersion], Tasks: s.tasks, Redacted: s.config.Values.Scrub != nil}
	for i := range r.events {
		f.Events = append(f.Events, publicForm(s.t, &r.events[i]))
	}
	for _, twin := range r.twins {
		f.Twins = append(f.Twins, storedTwin{twin, string(twin.Output.Data)})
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
	types := map[int]bool{}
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
				types[journal.KindOf(rec.events[i].Body)] = true
			}
		})
	}
	require.Len(t, types, len(journal.Kinds), "the fixtures should have every type of event")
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
		rec.config.Values.Scrub = redaction.New(redaction.DefaultPatterns, nil)
	}
	rec.code.Program, err = rec.config.Sandbox.Compile(f.Source)
	require.NoError(t, err)
	for _, row := range f.Events {
		rec.events = append(rec.events, row.event(t))
	}
	for i, twin := range f.Twins {
		if twin.Data.Number = i + 1; twin.Output != "" {
			twin.Data.Output = journal.JSON([]byte(twin.Output))
		}
		rec.twins = append(rec.twins, twin.Data)
	}
	return rec
}

func (*recording) Newest(string) (string, bool) { return "", true }

// Admit leaves each attempt for the moment at which the journal has it.
func (*recording) Admit(_ journal.Lane, queued bool) machine.Slot {
	if queued {
		return machine.LocalSlot
	}
	return machine.NoSlot
}

func (rec *recording) Settings(string) *flow.Workflow {
	if failed, _ := rec.events[len(rec.events)-1].Body.(journal.WorkflowFailed); failed.HandlerRunID != "" {
		return &flow.Workflow{OnFailure: "handler"}
	}
	return &flow.Workflow{}
}

func (*recording) Busy(string) string { return "" }

func (rec *recording) Undeliverable(runID string) *journal.Error {
	for i := range rec.events {
		if sent, ok := rec.events[i].Body.(journal.EventSent); ok && sent.Refused && sent.RunID == runID {
			return journal.Errorf(journal.UnknownRunError, "no such run")
		}
	}
	return nil
}

func (rec *recording) NameRun(_ string, _ uint64, identity string) (epoch journal.Epoch) {
	for i := range rec.events {
		switch b := rec.events[i].Body.(type) {
		case journal.ChildWorkflowScheduled:
			if b.Identity == identity {
				epoch.RunID = b.ChildRunID
			}
		case journal.WorkflowCompleted:
			if identity == "" {
				epoch.RunID = b.ContinuedAs
			}
		case journal.WorkflowFailed:
			if identity == "@on_failure" {
				epoch.RunID = b.HandlerRunID
			}
		}
	}
	return epoch
}

func (rec *recording) summary() journal.Run {
	return journal.Run{ID: rec.runID, Workflow: journal.Created(rec.events).WorkflowName, Status: journal.Running}
}

// checkFork shows that the first n events can be copied by a fork, whatever comes after them.
func (rec *recording) checkFork(n int) {
	plan := recovery.Fork{Keep: n, Epoch: epoch("fork"), Code: rec.code, ReuseKeys: true}
	source := &recovery.Source{Run: rec.summary(), Events: rec.storedEvents(rec.events), Twins: rec.storedTwins(rec.twins)}
	_, err := plan.Draft(&rec.config, source, startTime)
	require.NoError(rec.t, err, "through event %d", n)
}

// resumable reports whether a run could go on from its first n events. It cannot inside what a fork copied, or between
// events that are always stored together. Nor can it make the starts that are merged into it, or its pauses.
func (rec *recording) resumable(n int) bool {
	rest := rec.events[n:]
	if journal.Is[journal.TaskFailed](rest[0]) || journal.Is[journal.WorkflowCancelled](rest[0]) ||
		journal.Is[journal.EventSendFailed](rest[0]) ||
		slices.ContainsFunc(rest, journal.Is[journal.RunForked]) ||
		slices.ContainsFunc(rest, journal.Is[journal.WorkflowUnpaused]) ||
		slices.ContainsFunc(rest, journal.Is[journal.StartMerged]) {
		return false
	}
	return journal.Is[journal.RunForked](rec.events[n-1]) || !slices.ContainsFunc(rest, reused)
}

func reused(e journal.Event) bool {
	child, _ := e.Body.(journal.ChildWorkflowScheduled)
	outcome, settles := e.Body.(journal.Settling)
	return child.Reused || settles && outcome.Settled().Reused
}

// checkContinuation loads the first n events, gives the inputs that the rest came from, and expects the rest.
func (rec *recording) checkContinuation(n int) {
	stored := &machine.Stored{
		Run: rec.summary(), Events: rec.storedEvents(rec.events[:n]), Twins: rec.storedTwins(rec.twins), Behind: true,
	}
	if journal.Is[journal.WorkflowBegan](rec.events[n]) {
		stored.Run.Status, stored.Behind = journal.Queued, false
	}
	stored.Run.Labels = journal.LabelsAfter(nil, rec.events[:n])
	m := machine.Load(&rec.config, rec, rec.code, stored)
	defer m.Close()
	for from, got := n, m.Step(rec.events[n].Time, machine.Advance{}).Events; ; {
		for _, e := range rec.loadedEvents(got) {
			if journal.Created(rec.events).EngineVersion == 1 {
				asEngine1Recorded(&e)
			}
			require.Equal(rec.t, publicForm(rec.t, &rec.events[n]).String(), publicForm(rec.t, &e).String(), "from %d", from)
			n++
		}
		if n == len(rec.events) {
			return
		}
		got = rec.cause(m, n)
		require.NotEmpty(rec.t, got, "from %d, nothing led to event %d", from, n+1)
	}
}

// asEngine1Recorded takes out of an event what engine version 1 did not record.
func asEngine1Recorded(e *journal.Event) {
	if request, ok := e.Body.(journal.WorkflowCancelRequested); ok {
		request.EngineVersion = 0
		e.Body = request
	}
	e.EditError(func(err *journal.Error) *journal.Error {
		if err != nil {
			err = new(*err)
			err.Data = nil
		}
		return err
	})
}

// cause gives the inputs that led to the event at index n, and returns the events that they add.
func (rec *recording) cause(m *machine.Machine, n int) []journal.Event {
	e := &rec.events[n]
	name := e.Identity()
	step := func(inputs ...machine.Input) []journal.Event { return m.Step(e.Time, inputs...).Events }
	ended := func(attempt int, o journal.Outcome) []journal.Event {
		id := machine.AttemptID{Call: name, Number: attempt}
		if events := step(machine.AttemptEnded{AttemptID: id, Outcome: &o}); events != nil {
			return events
		}
		return step(machine.CalledBack{Callback: &journal.Callback{ // No request was open.
			Identity: name, Attempt: attempt, Result: o.Result, Error: o.Error, Usage: o.Usage,
		}})
	}
	switch b := e.Body.(type) {
	case journal.WorkflowBegan:
		return slices.Concat(step(machine.Begin{}), step(machine.Advance{}))
	case journal.TaskAttemptStarted:
		return step(machine.CallDue{Call: name})
	case journal.TaskAttemptAccepted:
		return ended(b.Attempt, journal.Outcome{Accepted: true})
	case journal.TaskCompleted:
		return ended(b.Attempt, journal.Outcome{Result: e.Value.Data, Usage: b.Usage})
	case journal.TaskAttemptFailed:
		return ended(b.Attempt, journal.Outcome{Error: b.Error, Status: b.Status, Body: e.Value.Data, Usage: b.Usage})
	case journal.TimerFired:
		return step(machine.TimerDue{Item: name})
	case journal.ExternalEventReceived:
		return step(machine.TimerDue{Item: name, Message: &journal.Message{Type: b.EventType, Key: b.Key, Payload: e.Value}})
	case journal.ChildWorkflowCompleted:
		return step(childChanged(name, journal.Run{ID: b.ChildRunID, Status: journal.Completed, Result: e.Value}))
	case journal.ChildWorkflowFailed:
		return step(childChanged(name, journal.Run{ID: b.ChildRunID, Status: journal.Failed, Error: b.Error}))
	case journal.WorkflowWaiting: // Its children parked. They are woken again, as the journal does not say when.
		return step(append(rec.childrenBecome(journal.Waiting, n), rec.childrenBecome(journal.Running, n)...)...)
	case journal.WorkflowResumed:
		alive := map[machine.AttemptID]bool{}
		for i := range n {
			if a, ok := rec.events[i].Body.(journal.TaskAttemptStarted); ok && !slices.Contains(b.Interrupted, a.Identity) {
				alive[machine.AttemptID{Call: a.Identity, Number: a.Attempt}] = true
			}
		}
		return step(machine.Resume{Alive: alive})
	case journal.WorkflowCancelRequested:
		return step(machine.RequestCancel{Reason: b.Reason})
	case journal.WorkflowCancelled:
		return step(machine.Cancel{Reason: b.Reason})
	}
	return nil
}

// childrenBecome gives a status to each child that the first n events start.
func (rec *recording) childrenBecome(status journal.Status, n int) (inputs []machine.Input) {
	for i := range n {
		if child, ok := rec.events[i].Body.(journal.ChildWorkflowScheduled); ok {
			inputs = append(inputs, childChanged(child.Identity, journal.Run{ID: child.ChildRunID, Status: status}))
		}
	}
	return inputs
}

func childChanged(identity string, child journal.Run) machine.Input {
	return machine.ChildChanged{Link: &journal.Parent{Identity: identity, ChildRunID: child.ID}, Child: &child}
}
