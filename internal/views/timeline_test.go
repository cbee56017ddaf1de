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

// history builds a journal.
type history []journal.Event

func (h *history) add(second int, body journal.Body, value string) {
	e := journal.Event{Seq: int64(len(*h) + 1), Time: clock.Origin.Add(time.Duration(second) * time.Second), Body: body}
	if value != "" {
		e.Value = journal.JSON([]byte(value))
	}
	*h = append(*h, e)
}

var rateError = &journal.Error{Type: "RateError", Message: "no answer"}

func TestTimelineOfQuote(t *testing.T) {
	t.Parallel()
	rate, convert := callOf("fetch_rate:0"), callOf("convert:0")
	var h history
	h.add(0, journal.WorkflowCreated{WorkflowName: "quote", CodeVersion: "src:91c0a4e27b5d3f68"}, "100")
	h.add(0, journal.TaskScheduled{Call: rate}, `"USD/SGD"`)
	for i, delay := range []float64{0.4123, 1.73} {
		h.add(61*i, journal.TaskAttemptStarted{Call: rate, Attempt: i + 1}, "")
		h.add(61*i, journal.TaskAttemptFailed{Call: rate, Attempt: i + 1, Error: rateError, NextDelay: &delay}, "{}")
	}
	h.add(122, journal.TaskAttemptStarted{Call: rate, Attempt: 3}, "")
	h.add(122, journal.TaskCompleted{Call: rate, Attempt: 3}, "1.35")
	h.add(122, journal.TaskScheduled{Call: convert}, "{}")
	h.add(122, journal.TaskAttemptStarted{Call: convert, Attempt: 1}, "")
	h.add(122, journal.TaskCompleted{Call: convert, Attempt: 1}, "135")
	h.add(122, journal.WorkflowCompleted{}, "135")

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
		body journal.Body
		want string
	}{
		{journal.WorkflowCreated{WorkflowName: "w", Parent: &journal.Parent{RunID: "p"}}, "workflow=w parent=p"},
		{journal.TaskCompleted{Call: journal.Call{TaskName: "t", Key: "k"}, Reused: true}, "task=t key=k reused=true"},
		{
			journal.TaskFailed{Call: journal.Call{TaskName: "t", Key: "k"}, Error: rateError},
			"task=t key=k error=RateError: no answer",
		},
		{journal.TimerCreated{Identity: "@timer:0", FireAt: clock.Origin}, "identity=@timer:0 fire_at=" + at},
		{journal.TimerFired{Identity: "@wait:a:0", FireAt: clock.Origin}, "identity=@wait:a:0 fire_at=" + at},
		{
			journal.EventWaitStarted{EventTypes: []string{"a", "b"}, Key: "k", FireAt: clock.Origin},
			"event_type=a,b key=k timeout_at=" + at,
		},
		{journal.ExternalEventReceived{EventType: "a"}, "event_type=a"},
		{
			journal.ChildWorkflowScheduled{
				Child: journal.Child{WorkflowName: "w", Ordinal: new(1)}, ChildRunID: "c", Detached: true,
			},
			"workflow=w ordinal=1 child_run_id=c detached=true",
		},
		{
			journal.ChildWorkflowCompleted{Child: journal.Child{WorkflowName: "w"}, ChildRunID: "c"},
			"workflow=w child_run_id=c",
		},
		{
			journal.ChildWorkflowFailed{Child: journal.Child{Key: "k"}, Error: rateError},
			"key=k error=RateError: no answer",
		},
		{journal.WorkflowWaiting{}, "until a timer, an event or a child wakes it"},
		{
			journal.RunForked{SourceRunID: "s", ForkPointSeq: 4, InputOverridden: true, ReuseKeys: true},
			"source_run_id=s fork_point_seq=4 input_overridden=true reuse_keys=true",
		},
		{journal.WorkflowCompleted{ContinuedAs: "n"}, "continued_as=n"},
		{journal.WorkflowFailed{Error: &journal.Error{Type: "Error", Stack: "at w"}}, "error=Error"},
		{
			journal.WorkflowFailed{
				Error: &journal.Error{Type: "Error", Data: []byte(`{"a":1}`), Cause: rateError},
			},
			"error=Error cause=RateError: no answer",
		},
		{journal.WorkAbandoned{Interrupted: []string{"t:0"}}, "as the function has returned interrupted=t:0"},
		{journal.WorkflowCancelled{Reason: "by hand"}, "reason=by hand"},
		{journal.WorkflowCreated{ScheduledAt: clock.Origin}, "scheduled_at=" + at},
		{
			journal.TaskScheduled{Call: journal.Call{TaskName: "t"}, Scope: journal.Scope{Shield: true}},
			"task=t shield=true",
		},
		{journal.TaskAttemptAccepted{Attempt: 2, FireAt: clock.Origin}, "attempt=2 callback_by=" + at},
		{
			journal.WorkflowCancelRequested{Reason: "late", Interrupted: []string{"t:0", "@timer:0"}},
			"reason=late interrupted=t:0,@timer:0",
		},
		{journal.WorkflowCancelled{Reason: "", Error: rateError}, "error=RateError: no answer"},
	} {
		e := journal.Event{Seq: 1, Time: clock.Origin, Body: c.body, Value: journal.JSON([]byte(`"a value"`))}
		e.EditUsage(func([]byte) []byte { return []byte(`["a value"]`) })
		require.Equal(t, "    1  "+at+"  "+journal.TypeName(c.body)+"  "+c.want+"\n", line(e))
	}
}

func TestAResumeIsMarkedAndFractionsAreMicroseconds(t *testing.T) {
	t.Parallel()
	at := clock.Origin.Add(1500 * time.Microsecond).In(time.FixedZone("", 8*60*60))
	require.Equal(t,
		"⚡  4  2026-01-01T00:00:00.001500+00:00  WorkflowResumed  after the service stopped with an attempt in flight "+
			"interrupted=t:0\n",
		line(journal.Event{Seq: 4, Time: at, Body: journal.WorkflowResumed{Interrupted: []string{"t:0"}}}))
}

func TestAnEventOfANewerReleaseGetsALineWithItsType(t *testing.T) {
	t.Parallel()
	require.Equal(t, `    7  2026-01-01T00:00:00+00:00  Later\x1b`, views.BareLine(7, clock.Origin, "Later\x1b"))
}

func TestUsersTextCannotDriveATerminal(t *testing.T) {
	t.Parallel()
	cancelled := func(reason string) string {
		return line(journal.Event{Body: journal.WorkflowCancelled{Reason: reason}})
	}
	require.Contains(t, cancelled("a\r\n\x1b[2J\x00\x7f\u009b\u202e\u2066\u2028\xff日本語🙂"),
		`reason=a\r\n\x1b[2J\x00\x7f\u009b\u202e\u2066\u2028�日本語🙂`+"\n")
	require.Contains(t, cancelled(strings.Repeat("é", 10_000)), "reason="+strings.Repeat("é", 512)+"…\n")
}
