package machine_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/recovery"
)

// transcript tells what happens in a scenario.
type transcript struct {
	test require.TestingT
	out  strings.Builder
	// keys names each idempotency key after the run and the call that it was made from.
	keys map[string]string
}

func newTranscript(t require.TestingT) *transcript {
	return &transcript{test: t, keys: map[string]string{}}
}

func (t *transcript) say(format string, args ...any) {
	fmt.Fprintf(&t.out, "  | "+format+"\n", args...)
}

// describeOpening leaves out what a fork copied, which the command "show" gives.
func (t *transcript) describeOpening(r *run) {
	t.learnKeys(r, r.events)
	t.describeEvent(r, &r.events[len(r.events)-1], nil)
}

func (t *transcript) describeRun(r *run) {
	t.say("%s is %s, with labels %v", r.ID, r.Status, r.Labels)
	for i := range r.events {
		t.describeEvent(r, &r.events[i], nil)
	}
}

func (t *transcript) describePlan(review *recovery.Review) {
	names := func(sends []recovery.Send) (names []string) {
		for _, send := range sends {
			names = append(names, send.Identity)
		}
		return names
	}
	var children []string
	for _, child := range review.Children {
		children = append(children, child.RunID)
	}
	t.say("cut before %s, after event %d; would send %v, may send %v, children %v",
		review.Before, review.ThroughSeq, names(review.WouldSend), names(review.MaySend), children)
	if risk, _, _ := strings.Cut(review.Risk, " may have undone"); risk != "" {
		t.say("doubt: %s", strings.TrimSuffix(risk, ", which"))
	}
	if review.Futile {
		t.say("it could only end the same way")
	}
}

func (t *transcript) describeStep(r *run, step *machine.Ready) {
	t.learnKeys(r, step.Events)
	for i := range step.Events {
		t.describeEvent(r, &step.Events[i], step.Attempts)
	}
	for _, m := range step.Messages {
		t.say("%s sends %s %s to %q", r.ID, m.Type, m.Payload.Data, m.To)
	}
	for _, log := range step.Logs {
		t.say("%s logs %s", r.ID, log.Args)
	}
	for _, w := range step.Warnings {
		t.say("%s warns %s: %s", r.ID, w.Code, w.Message)
	}
}

func (t *transcript) learnKeys(r *run, events []journal.Event) {
	for i := range events {
		if call, ok := events[i].Body.(journal.TaskScheduled); ok {
			t.keys[call.Scheduled().ID.CallKey(r.ID)] = r.ID + "'s " + call.Identity
		}
	}
}

// members is those of a body's public JSON that a transcript shows.
type members struct {
	Identity                       string
	Attempt, Status                int
	Map                            *int
	Error                          *journal.Error
	Reason                         *string
	Usage                          json.RawMessage
	Interrupted                    []string
	Shield, Detached, Reused, Held bool
	Joined, Refused, Rejected      bool
	Labels                         map[string]string
	Lane                           string

	NextDelay     *float64        `json:"next_delay"`
	Stubs         json.RawMessage `json:"stubs_ref"`
	FireAt        time.Time       `json:"fire_at"`
	ChildRunID    string          `json:"child_run_id"`
	SourceRunID   string          `json:"source_run_id"`
	ForkPointSeq  int64           `json:"fork_point_seq"`
	ContinuedAs   string          `json:"continued_as"`
	InputRedacted bool            `json:"input_redacted"`
	BreakerOpen   bool            `json:"breaker_open"`
	DeadlineAt    time.Time       `json:"deadline_at"`
}

func (t *transcript) describeEvent(r *run, e *journal.Event, attempts []machine.Attempt) {
	var p members
	require.NoError(t.test, json.Unmarshal(publicForm(t.test, e).Payload, &p))
	_, started := e.Body.(journal.TaskAttemptStarted)
	line := fmt.Sprintf("%s %d %s", r.ID, e.Seq, journal.TypeName(e.Body))
	add := func(present bool, format string, args ...any) {
		if present {
			line += " " + fmt.Sprintf(format, args...)
		}
	}
	add(p.Identity != "", "%s", p.Identity)
	add(!e.Value.IsZero(), "%s", e.Value.Data)
	add(started, "#%d", p.Attempt)
	for _, a := range attempts {
		if started && a.Call == p.Identity && a.Number == p.Attempt {
			add(a.Stub != nil, "stubbed")
			add(a.Overtaken, "is not sent")
			add(a.Stub == nil && !a.Overtaken, "sends %s with the key of %s", a.Body, t.keys[a.IdempotencyKey])
		}
	}
	if p.Map != nil {
		add(true, "map=%d", *p.Map)
	}
	if p.Error != nil {
		add(true, "%s: %s", p.Error.Type, p.Error.Message)
	}
	if p.NextDelay != nil {
		add(true, "next_delay=%g", *p.NextDelay)
	}
	if p.Reason != nil {
		add(true, "(%s)", *p.Reason)
	}
	add(p.Status != 0, "status=%d", p.Status)
	add(p.Usage != nil, "usage=%s", p.Usage)
	add(p.Stubs != nil, "stubs=%s", p.Stubs)
	add(!p.FireAt.IsZero(), "at=+%s", p.FireAt.Sub(startTime))
	add(p.Interrupted != nil, "%v", p.Interrupted)
	add(p.ChildRunID != "", "run=%s", p.ChildRunID)
	add(p.SourceRunID != "", "from %s through %d", p.SourceRunID, p.ForkPointSeq)
	add(p.ContinuedAs != "", "continued as %s", p.ContinuedAs)
	add(p.InputRedacted, "redacted")
	add(p.Shield, "shielded")
	add(p.Detached, "detached")
	add(p.Reused, "reused")
	add(p.Held, "held")
	add(p.Joined, "joined")
	add(p.Refused, "refused")
	add(p.Rejected, "rejected")
	add(p.Labels != nil, "%v", p.Labels)
	add(p.BreakerOpen, "uses no retry")
	add(p.Lane != "", "lane=%s", p.Lane)
	add(!p.DeadlineAt.IsZero(), "deadline=+%s", p.DeadlineAt.Sub(startTime))
	t.say("%s", line)
}
