package views_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/views"
)

type payload = journal.Payload

// history builds a journal.
type history []journal.Event

func (h *history) add(second int, eventType journal.Type, p payload, value string) {
	e := journal.Event{
		Seq: int64(len(*h) + 1), Type: eventType, Time: clock.Origin.Add(time.Duration(second) * time.Second), Payload: p,
	}
	if value != "" {
		e.Value = []byte(value)
	}
	*h = append(*h, e)
}

var rateError = &journal.Error{Type: "RateError", Message: "no answer"}

func TestTimelineOfQuote(t *testing.T) {
	t.Parallel()
	call := func(task string, attempt int) payload {
		return payload{Identity: task + ":0", TaskName: task, Ordinal: new(0), Attempt: attempt}
	}
	var h history
	h.add(0, journal.WorkflowCreated, payload{WorkflowName: "quote", CodeVersion: "src:91c0a4e27b5d3f68"}, "100")
	h.add(0, journal.TaskScheduled, call("fetch_rate", 0), `"USD/SGD"`)
	for i, delay := range []float64{0.4123, 1.73} {
		p := call("fetch_rate", i+1)
		h.add(61*i, journal.TaskAttemptStarted, p, "")
		p.Error, p.Status, p.NextDelay = rateError, 503, &delay
		h.add(61*i, journal.TaskAttemptFailed, p, "{}")
	}
	h.add(122, journal.TaskAttemptStarted, call("fetch_rate", 3), "")
	h.add(122, journal.TaskCompleted, call("fetch_rate", 3), "1.35")
	h.add(122, journal.TaskScheduled, call("convert", 0), "{}")
	h.add(122, journal.TaskAttemptStarted, call("convert", 1), "")
	h.add(122, journal.TaskCompleted, call("convert", 1), "135")
	h.add(122, journal.WorkflowCompleted, payload{}, "135")

	require.Equal(t, `Run r1 — 12 event(s)
    1  2026-01-01T00:00:00+00:00  WorkflowCreated  workflow=quote code_version=src:91c0a4e27b5d3f68
    2  2026-01-01T00:00:00+00:00  TaskScheduled  task=fetch_rate ordinal=0
    3  2026-01-01T00:00:00+00:00  TaskAttemptStarted  task=fetch_rate ordinal=0 attempt=1
    4  2026-01-01T00:00:00+00:00  TaskAttemptFailed  task=fetch_rate ordinal=0 attempt=1 error=RateError: no answer `+
		`next_delay=0.412s
    5  2026-01-01T00:01:01+00:00  TaskAttemptStarted  task=fetch_rate ordinal=0 attempt=2
    6  2026-01-01T00:01:01+00:00  TaskAttemptFailed  task=fetch_rate ordinal=0 attempt=2 error=RateError: no answer `+
		`next_delay=1.730s
    7  2026-01-01T00:02:02+00:00  TaskAttemptStarted  task=fetch_rate ordinal=0 attempt=3
    8  2026-01-01T00:02:02+00:00  TaskCompleted  task=fetch_rate ordinal=0
    9  2026-01-01T00:02:02+00:00  TaskScheduled  task=convert ordinal=0
   10  2026-01-01T00:02:02+00:00  TaskAttemptStarted  task=convert ordinal=0 attempt=1
   11  2026-01-01T00:02:02+00:00  TaskCompleted  task=convert ordinal=0
   12  2026-01-01T00:02:02+00:00  WorkflowCompleted
`, views.Timeline("r1", h))
}

func line(e journal.Event) string {
	_, text, _ := strings.Cut(views.Timeline("r", []journal.Event{e}), "\n")
	return text
}

func TestSummaries(t *testing.T) {
	t.Parallel()
	const at = "2026-01-01T00:00:00+00:00"
	for _, c := range []struct {
		eventType journal.Type
		payload   payload
		want      string
	}{
		{journal.WorkflowCreated, payload{WorkflowName: "w", Parent: &journal.Parent{RunID: "p"}}, "workflow=w parent=p"},
		{journal.TaskCompleted, payload{TaskName: "t", Key: "k", Reused: true}, "task=t key=k reused=true"},
		{journal.TaskFailed, payload{TaskName: "t", Key: "k", Error: rateError}, "task=t key=k error=RateError: no answer"},
		{journal.TimerCreated, payload{Identity: "@timer:0", FireAt: clock.Origin}, "identity=@timer:0 fire_at=" + at},
		{journal.TimerFired, payload{Identity: "@wait:a:0", FireAt: clock.Origin}, "identity=@wait:a:0 fire_at=" + at},
		{
			journal.EventWaitStarted, payload{EventTypes: []string{"a", "b"}, Key: "k", FireAt: clock.Origin},
			"event_type=a,b key=k timeout_at=" + at,
		},
		{journal.ExternalEventReceived, payload{EventType: "a"}, "event_type=a"},
		{
			journal.ChildWorkflowScheduled, payload{WorkflowName: "w", Ordinal: new(1), ChildRunID: "c", Detached: true},
			"workflow=w ordinal=1 child_run_id=c detached=true",
		},
		{journal.ChildWorkflowCompleted, payload{WorkflowName: "w", ChildRunID: "c"}, "workflow=w child_run_id=c"},
		{journal.ChildWorkflowFailed, payload{Key: "k", Error: rateError}, "key=k error=RateError: no answer"},
		{journal.WorkflowWaiting, payload{}, "until a timer, an event or a child wakes it"},
		{
			journal.RunForked, payload{SourceRunID: "s", ForkPointSeq: 4, InputOverridden: new(true), ReuseKeys: true},
			"source_run_id=s fork_point_seq=4 input_overridden=true reuse_keys=true",
		},
		{journal.WorkflowCompleted, payload{ContinuedAs: "n"}, "continued_as=n"},
		{journal.WorkflowFailed, payload{Error: &journal.Error{Type: "Error", Stack: "at w"}}, "error=Error"},
		{
			journal.WorkflowFailed, payload{Error: &journal.Error{Type: "Error", Data: []byte(`{"a":1}`), Cause: rateError}},
			"error=Error cause=RateError: no answer",
		},
		{journal.WorkAbandoned, payload{Interrupted: []string{"t:0"}}, "as the function has returned interrupted=t:0"},
		{journal.WorkflowCancelled, payload{Reason: new("by hand")}, "reason=by hand"},
		{journal.WorkflowCreated, payload{ScheduledAt: clock.Origin}, "scheduled_at=" + at},
		{journal.TaskScheduled, payload{TaskName: "t", Shield: true}, "task=t shield=true"},
		{journal.TaskAttemptAccepted, payload{Attempt: 2, FireAt: clock.Origin}, "attempt=2 callback_by=" + at},
		{
			journal.WorkflowCancelRequested, payload{Reason: new("late"), Interrupted: []string{"t:0", "@timer:0"}},
			"reason=late interrupted=t:0,@timer:0",
		},
		{journal.WorkflowCancelled, payload{Reason: new(""), Error: rateError}, "error=RateError: no answer"},
	} {
		c.payload.Usage = []byte(`["a value"]`)
		e := journal.Event{Seq: 1, Type: c.eventType, Time: clock.Origin, Payload: c.payload, Value: []byte(`"a value"`)}
		require.Equal(t, "    1  "+at+"  "+string(c.eventType)+"  "+c.want+"\n", line(e))
	}
}

func TestAResumeIsMarkedAndFractionsAreMicroseconds(t *testing.T) {
	t.Parallel()
	at := clock.Origin.Add(1500 * time.Microsecond).In(time.FixedZone("", 8*60*60))
	require.Equal(t,
		"⚡  4  2026-01-01T00:00:00.001500+00:00  WorkflowResumed  after the service stopped with an attempt in flight "+
			"interrupted=t:0\n",
		line(journal.Event{Seq: 4, Type: journal.WorkflowResumed, Time: at, Payload: payload{Interrupted: []string{"t:0"}}}))
}

func TestUsersTextCannotDriveATerminal(t *testing.T) {
	t.Parallel()
	cancelled := func(reason string) string {
		return line(journal.Event{Type: journal.WorkflowCancelled, Payload: payload{Reason: &reason}})
	}
	require.Contains(t, cancelled("a\r\n\x1b[2J\x00\x7f\u009b\u202e\u2066\u2028\xff日本語🙂"),
		`reason=a\r\n\x1b[2J\x00\x7f\u009b\u202e\u2066\u2028�日本語🙂`+"\n")
	require.Contains(t, cancelled(strings.Repeat("é", 10_000)), "reason="+strings.Repeat("é", 512)+"…\n")
}
