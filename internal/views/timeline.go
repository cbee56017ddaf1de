// Package views derives what people read from a run's journal. It is pure: events in, a view out.
package views

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/satay-go/satay/internal/journal"
)

// maxTextBytes keeps a line readable. The events hold the whole text.
const maxTextBytes = 1024

// Timeline prints a journal, one line for each event. It shows no user's value, and it escapes users' text, so it is
// safe to print on a terminal.
func Timeline(runID string, outline []journal.Event) string {
	var out strings.Builder
	fmt.Fprintf(&out, "Run %s — %d event(s)\n", escape(runID), len(outline))
	for i := range outline {
		out.WriteString(Line(&outline[i]) + "\n")
	}
	return out.String()
}

// ConcealedTimeline is a [Timeline] without what conceal takes out of a text. It changes the errors of outline.
func ConcealedTimeline(runID string, outline []journal.Event, conceal func(string) string) string {
	for i := range outline { // A line cuts a long message, and conceal would not know a secret that is cut.
		for failure := outline[i].Failure(); failure != nil; failure = failure.Cause {
			failure.Message = conceal(failure.Message)
		}
	}
	return conceal(Timeline(runID, outline))
}

// Line is one event's line of a [Timeline].
func Line(e *journal.Event) string {
	line := BareLine(e.Seq, e.Time, journal.TypeName(e.Body))
	if journal.Is[journal.WorkflowResumed](*e) {
		line = fmt.Sprintf("⚡ %2d  %s  WorkflowResumed", e.Seq, timestamp(e.Time)) // The mark is two columns wide.
	}
	if s := summarise(e); len(s) > 0 {
		line += "  " + strings.Join(s, " ")
	}
	return line
}

// BareLine is a [Line] without a summary. It also serves for an event whose type only a newer release knows.
func BareLine(seq int64, at time.Time, typeName string) string {
	return fmt.Sprintf("%5d  %s  %s", seq, timestamp(at), escape(typeName))
}

func timestamp(t time.Time) string {
	if t.Nanosecond() < int(time.Microsecond) {
		return t.UTC().Format("2006-01-02T15:04:05-07:00")
	}
	return t.UTC().Format("2006-01-02T15:04:05.000000-07:00")
}

// summary is the name=value words of one line. Its methods leave out what an event does not have.
type summary []string

func summarise(e *journal.Event) summary {
	var s summary
	switch b := e.Body.(type) {
	case journal.WorkflowCreated:
		s.text("workflow", b.WorkflowName)
		s.text("code_version", b.CodeVersion)
		if b.Parent != nil {
			s.text("parent", b.Parent.RunID)
		}
		s.text("continued_from", b.ContinuedFrom)
		s.text("handles_failure_of", b.HandlesFailureOf)
		s.time("scheduled_at", b.ScheduledAt)
		s.text("lane", b.Lane)
		if b.Priority != 0 {
			s.text("priority", strconv.Itoa(b.Priority))
		}
		s.time("start_at", b.StartAt)
		s.time("deadline_at", b.DeadlineAt)
	case journal.StartMerged:
		s = summary{"a later start shares this run"}
	case journal.WorkflowBegan:
		s = summary{"after its time in the queue"}
	case journal.WorkflowPaused:
		s.text("reason", b.Reason)
		s.flag("diverged", b.Diverged)
	case journal.WorkflowUnpaused:
		s = summary{"and goes on with what was kept for it"}
	case journal.WorkflowUpgraded:
		s.text("from", b.From)
		s.text("code_version", b.CodeVersion)
		s.text("unpatched", strings.Join(b.Unpatched, ","))
	case journal.AboutCall:
		s.call(b)
	case journal.TimerCreated:
		s.text("identity", b.Identity)
		s.time("fire_at", b.FireAt)
	case journal.TimerFired:
		s.text("identity", b.Identity)
		s.time("fire_at", b.FireAt)
	case journal.EventWaitStarted:
		s.text("event_type", strings.Join(b.Types(), ","))
		s.text("key", b.Key)
		s.time("timeout_at", b.FireAt)
		s.flag("handler", b.Handler)
	case journal.ExternalEventReceived:
		s.text("event_type", b.EventType)
		s.text("key", b.Key)
	case journal.EventSent:
		s.text("event_type", b.EventType)
		s.text("key", b.Key)
		s.text("to_run_id", b.RunID)
		if b.TTL != nil {
			s.text("ttl", fmt.Sprintf("%gs", *b.TTL))
		}
		s.flag("reused", b.Reused)
		s.flag("refused", b.Refused)
	case journal.EventHandled:
		s.text("event_type", b.EventType)
		s.failure(b.Error)
	case journal.WorkflowStateSet:
		s.flag("inherited", b.Inherited)
	case journal.WorkflowEmitted:
		s.text("type", b.Type)
		s.flag("reused", b.Reused)
	case journal.WorkflowLabelsSet: // Their values are left out, as all users' values are.
		s.text("names", strings.Join(slices.Sorted(maps.Keys(b.Labels)), ","))
	case journal.EventSendFailed:
		s.text("identity", b.Identity)
	case journal.ChildWorkflowScheduled:
		s.child(b.Child, b.ChildRunID)
		s.flag("detached", b.Detached)
		s.flag("joined", b.Joined)
		s.flag("reused", b.Reused)
	case journal.ChildWorkflowCompleted:
		s.child(b.Child, b.ChildRunID)
	case journal.ChildWorkflowFailed:
		s.child(b.Child, b.ChildRunID)
	case journal.WorkflowWaiting:
		s = summary{"until a timer, an event or a child wakes it"}
	case journal.WorkflowResumed:
		s = summary{"after the service stopped with an attempt in flight"}
		s.text("interrupted", strings.Join(b.Interrupted, ","))
	case journal.WorkAbandoned:
		if s = (summary{"as the function has returned"}); b.Error != nil {
			s = summary{"as its answer cannot be read"}
		}
		s.text("interrupted", strings.Join(b.Interrupted, ","))
	case journal.RunForked:
		s.text("source_run_id", b.SourceRunID)
		s.text("fork_point_seq", strconv.FormatInt(b.ForkPointSeq, 10))
		s.text("before", b.Before)
		s.flag("input_overridden", b.InputOverridden)
		s.flag("reuse_results", b.ReuseResults)
		s.flag("reuse_keys", b.ReuseKeys)
		s.flag("retry", b.Retry)
		s.text("harmless", strings.Join(b.Harmless, ","))
		s.text("held", strings.Join(b.Held, ","))
	case journal.WorkflowCompleted:
		s.text("continued_as", b.ContinuedAs)
	case journal.WorkflowFailed:
		s.text("handler_run_id", b.HandlerRunID)
		s.failure(b.Error)
	case journal.WorkflowCancelRequested:
		s.text("reason", b.Reason)
		s.text("interrupted", strings.Join(b.Interrupted, ","))
	case journal.WorkflowCancelled:
		s.text("handler_run_id", b.HandlerRunID)
		s.text("reason", b.Reason)
		s.failure(b.Error)
	}
	switch b := e.Body.(type) {
	case journal.Scheduling:
		s.flag("held", b.Scheduled().Held)
		s.flag("shield", b.Scheduled().Shield)
	case journal.Settling:
		s.flag("reused", b.Settled().Reused)
		s.failure(b.Settled().Error)
	}
	return s
}

func (s *summary) call(body journal.AboutCall) {
	call := body.Subject()
	s.text("task", call.TaskName)
	s.position(call.Key, call.Ordinal)
	switch b := body.(type) {
	case journal.TaskScheduled:
		s.text("lane", b.Lane)
	case journal.TaskAttemptStarted:
		s.text("attempt", strconv.Itoa(b.Attempt))
	case journal.TaskAttemptAccepted:
		s.text("attempt", strconv.Itoa(b.Attempt))
		s.time("callback_by", b.FireAt)
	case journal.TaskAttemptFailed:
		s.text("attempt", strconv.Itoa(b.Attempt))
		if s.failure(b.Error); b.NextDelay != nil {
			s.text("next_delay", fmt.Sprintf("%.3fs", *b.NextDelay))
		}
		s.flag("resend", b.Resend)
		s.flag("breaker_open", b.BreakerOpen)
	}
}

func (s *summary) child(child journal.Child, runID string) {
	s.text("workflow", child.WorkflowName)
	s.position(child.Key, child.Ordinal)
	s.text("child_run_id", runID)
}

func (s *summary) position(key string, ordinal *int) {
	if key != "" {
		s.text("key", key)
	} else if ordinal != nil {
		s.text("ordinal", strconv.Itoa(*ordinal))
	}
}

// failure leaves out the error's data, which is a user's value.
func (s *summary) failure(err *journal.Error) {
	for name := "error"; err != nil; name, err = "cause", err.Cause {
		s.text(name, strings.TrimSuffix(err.Type+": "+err.Message, ": "))
	}
}

func (s *summary) time(name string, t time.Time) {
	if !t.IsZero() {
		s.text(name, timestamp(t))
	}
}

func (s *summary) flag(name string, set bool) {
	if set {
		s.text(name, "true")
	}
}

func (s *summary) text(name, value string) {
	if value != "" {
		*s = append(*s, name+"="+escape(value))
	}
}

// escape is [Escape] for a text that must fit in a line.
func escape(text string) string {
	for i := range text {
		if i >= maxTextBytes {
			return Escape(text[:i]) + "…"
		}
	}
	return Escape(text)
}

// Escape spells out each character that is [Unsafe].
func Escape(text string) string {
	var out strings.Builder
	for _, r := range text {
		if Unsafe(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Unsafe reports whether a character could end a line, drive a terminal or reorder what is shown.
func Unsafe(r rune) bool {
	return unicode.IsControl(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}
