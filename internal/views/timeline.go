// Package views derives what people read from a run's journal. It is pure: events in, a view out.
package views

import (
	"fmt"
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
		for failure := outline[i].Payload.Error; failure != nil; failure = failure.Cause {
			failure.Message = conceal(failure.Message)
		}
	}
	return conceal(Timeline(runID, outline))
}

// Line is one event's line of a [Timeline].
func Line(e *journal.Event) string {
	seq := fmt.Sprintf("%5d", e.Seq)
	if e.Type == journal.WorkflowResumed {
		seq = fmt.Sprintf("⚡ %2d", e.Seq) // the mark is two columns wide
	}
	line := seq + "  " + timestamp(e.Time) + "  " + escape(string(e.Type))
	if s := summarise(e); len(s) > 0 {
		line += "  " + strings.Join(s, " ")
	}
	return line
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
	switch p := &e.Payload; e.Type {
	case journal.WorkflowCreated:
		s.text("workflow", p.WorkflowName)
		s.text("code_version", p.CodeVersion)
		if p.Parent != nil {
			s.text("parent", p.Parent.RunID)
		}
		s.text("continued_from", p.ContinuedFrom)
		s.time("scheduled_at", p.ScheduledAt)
	case journal.TaskScheduled, journal.TaskAttemptStarted, journal.TaskAttemptAccepted, journal.TaskAttemptFailed,
		journal.TaskCompleted, journal.TaskFailed:
		s.call(e)
	case journal.TimerCreated, journal.TimerFired:
		s.text("identity", p.Identity)
		s.time("fire_at", p.FireAt)
		s.flag("reused", p.Reused)
	case journal.EventWaitStarted, journal.ExternalEventReceived:
		s.text("event_type", strings.Join(p.WaitedTypes(), ","))
		s.text("key", p.Key)
		s.time("timeout_at", p.FireAt)
		s.flag("reused", p.Reused)
	case journal.ChildWorkflowScheduled, journal.ChildWorkflowCompleted, journal.ChildWorkflowFailed:
		s.text("workflow", p.WorkflowName)
		s.position(p)
		s.text("child_run_id", p.ChildRunID)
		s.flag("detached", p.Detached)
		s.flag("reused", p.Reused)
		s.failure(p.Error)
	case journal.WorkflowWaiting:
		s = summary{"until a timer, an event or a child wakes it"}
	case journal.WorkflowResumed:
		s = summary{"after the service stopped with an attempt in flight"}
		s.text("interrupted", strings.Join(p.Interrupted, ","))
	case journal.WorkAbandoned:
		if s = (summary{"as the function has returned"}); p.Error != nil {
			s = summary{"as its answer cannot be read"}
		}
		s.text("interrupted", strings.Join(p.Interrupted, ","))
	case journal.RunForked:
		s.text("source_run_id", p.SourceRunID)
		s.text("fork_point_seq", strconv.FormatInt(p.ForkPointSeq, 10))
		s.text("before", p.Identity)
		s.flag("input_overridden", p.InputOverridden != nil && *p.InputOverridden)
		s.flag("reuse_results", p.ReuseResults)
		s.flag("reuse_keys", p.ReuseKeys)
		s.flag("retry", p.Retry)
		s.text("harmless", strings.Join(p.Harmless, ","))
		s.text("held", strings.Join(p.Interrupted, ","))
	case journal.WorkflowCompleted:
		s.text("continued_as", p.ContinuedAs)
	case journal.WorkflowFailed:
		s.failure(p.Error)
	case journal.WorkflowCancelRequested, journal.WorkflowCancelled:
		if p.Reason != nil {
			s.text("reason", *p.Reason)
		}
		s.text("interrupted", strings.Join(p.Interrupted, ","))
		s.failure(p.Error)
	}
	s.flag("held", e.Payload.Held)
	s.flag("shield", e.Payload.Shield)
	return s
}

func (s *summary) call(e *journal.Event) {
	p := &e.Payload
	s.text("task", p.TaskName)
	s.position(p)
	if e.Type == journal.TaskAttemptStarted || e.Type == journal.TaskAttemptAccepted ||
		e.Type == journal.TaskAttemptFailed {
		s.text("attempt", strconv.Itoa(p.Attempt))
	}
	s.time("callback_by", p.FireAt)
	s.flag("reused", p.Reused)
	s.failure(p.Error)
	if p.NextDelay != nil {
		s.text("next_delay", fmt.Sprintf("%.3fs", *p.NextDelay))
	}
}

func (s *summary) position(p *journal.Payload) {
	if p.Key != "" {
		s.text("key", p.Key)
	} else if p.Ordinal != nil {
		s.text("ordinal", strconv.Itoa(*p.Ordinal))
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
