package machine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/script"
	"github.com/satay-go/satay/internal/values"
)

// StartOptions is what a start or a child says of when its run begins and ends. Its zero value says nothing.
type StartOptions = script.StartOptions

// laneOf gives the lane of a run or a call, from its input as it is stored.
func (c *Config) laneOf(given string, template flow.Template, input []byte) (string, error) {
	if given != "" {
		return given, c.Limits.CheckKey("lane", given)
	}
	lane, err := template.Fill(input)
	if strings.Contains(lane, redaction.Mask) { // The patterns may have changed since the template was checked.
		return "", fmt.Errorf("the lane is %s, but redaction has replaced that member, so unrelated work would share a "+
			"lane; use an id in the template, or name the member in --redact-except", template)
	}
	return lane, cmp.Or(err, c.Limits.CheckKey("the lane that "+string(template)+" gives", lane))
}

// ApplySettings gives a new run its lane, its priority and its times, from the options of its start and the settings of
// its workflow. Its error is for whoever gave the options and the input.
func (c *Config) ApplySettings(n *journal.NewRun, settings *flow.Workflow, o *StartOptions) error {
	created, now := journal.Created(n.Events), n.Run.CreatedAt
	var err error
	if settings.Lane != "" || o.Lane != "" {
		if created.Lane, err = c.laneOf(o.Lane, settings.Lane, c.Values.Read(n.Events[0].Value)); err != nil {
			return journal.Refuse(journal.Invalid, journal.ValidationError, "%v", err)
		}
	}
	if created.Priority = cmp.Or(o.Priority, created.Priority); created.Priority == journal.DefaultPriority {
		created.Priority = 0
	}
	if created.StartAt = o.StartAt.UTC().Truncate(time.Microsecond); o.Delay > 0 {
		created.StartAt = now.Add(duration(o.Delay))
	}
	merges := settings.Merges() && n.Sharing != journal.NeverShared && n.Sharing != journal.AlwaysQueued
	if merges && !created.StartAt.IsZero() {
		return journal.Refuse(journal.Invalid, journal.ValidationError,
			"the workflow's debounce or batch says when its runs begin, so a start takes no start_at or delay")
	}
	if created.Batch = merges && settings.Batch != nil; created.Batch {
		// An input that no batch can hold would otherwise fail every start that shares its run.
		alone := slices.Concat([]byte("["), c.Values.Read(n.Events[0].Value), []byte("]"))
		if err := c.Limits.CheckValue("a batch of only this input", alone); err != nil {
			return journal.Refuse(journal.Invalid, journal.LimitExceededError, "%v", err)
		}
	}
	created.Deadline, created.DeadlineAt = o.Deadline, deadlineAt(o.Deadline, settings, now)
	n.Events[0].Body, n.Run.Lane = created, created.Lane
	return nil
}

// deadlineAt takes the seconds that a start gave, or 0. It gives the zero time for a run that has no deadline.
func deadlineAt(given float64, settings *flow.Workflow, now time.Time) time.Time {
	if seconds := cmp.Or(given, settings.Deadline); seconds > 0 {
		return now.Add(duration(seconds))
	}
	return time.Time{}
}

// ancestorsOf gives the Ancestors of a child.
func (m *Machine) ancestorsOf(a *command) []journal.Ancestor {
	own, above := journal.Ancestor{Workflow: m.run.Workflow, Lane: m.state.created.Lane}, m.state.created.Ancestors
	switch {
	case a.Detach:
		return nil
	case slices.Contains(above, own):
		return above
	}
	return append(slices.Clip(above), own)
}

// placeChild applies a child's options, and gives the error with which it is refused, if it is.
func (m *Machine) placeChild(child *journal.NewRun, a *command) *journal.Error {
	settings := m.env.Settings(a.Name)
	if err := m.config.ApplySettings(child, settings, cmp.Or(a.Options, &StartOptions{})); err != nil {
		return journal.Errorf(journal.ValidationError, "%v", err)
	}
	// Enough such parents would take every slot, so even one is refused: it would otherwise hang only under load.
	for _, above := range journal.Created(child.Events).Ancestors {
		limited := settings.Concurrency > 0 || settings.LaneLimit() > 0 && above.Lane == child.Run.Lane
		if above.Workflow == a.Name && limited {
			return journal.Errorf(journal.DeadlockError, "a run of %s holds a slot that its child would need, and awaits "+
				"that child; give the child another lane or workflow, or start it with detach: true", a.Name)
		}
	}
	switch placed := m.env.Placed(child.Run.ID); placed.Action {
	case flow.Reject:
		return journal.Errorf(journal.LaneBusyError, "%s", placed.Busy())
	case flow.Join, flow.Merge:
		child.Joins = placed.RunID
	}
	return nil
}

// refusal is the outcome of a call, child or send that is not made. It waits until its turn's commands are scheduled.
type refusal struct {
	op  *op
	err *journal.Error
}

// refuseNext settles one op that was refused, and reports whether there was one.
func (m *Machine) refuseNext() bool {
	if len(m.refusals) == 0 {
		return false
	}
	next := m.refusals[0]
	switch m.refusals = m.refusals[1:]; {
	case !m.state.isOpen(next.op):
	case next.op.kind == journal.KindChild:
		m.note(next.op.childFailed(next.err))
	case next.op.kind == journal.KindSend:
		m.note(journal.EventSendFailed{Identity: next.op.name, Error: next.err})
	default:
		m.note(journal.TaskFailed{Call: next.op.call(), Error: next.err})
	}
	return true
}

func (m *Machine) queued() bool { return m.run.Status == journal.Queued }

// begin takes a queued run out of its queue. Its code runs in the next step, once the slot is sure to be its own.
func (m *Machine) begin() {
	if !m.queued() || m.failIfLate() {
		return
	}
	var input journal.Value
	if history := m.replay.events(); m.state.fork.SourceRunID == "" && (len(history) > 1 || m.state.created.Batch) {
		if input = journal.InputOf(history, m.config.Values.Read); !values.IsBlob(input) {
			input = journal.JSON(m.config.Values.Read(input))
		}
	}
	if err := m.config.Limits.CheckValue("the batch's input", input.Data); err != nil {
		m.fail(journal.Errorf(journal.LimitExceededError, "%v", err), "")
	} else if m.record(journal.WorkflowBegan{}, input) {
		m.run.Status, m.behind = journal.Running, true
	}
}

func deadlineExceeded(cause *journal.Error) *journal.Error {
	err := journal.Errorf(journal.DeadlineExceededError, "the run had not ended by its deadline")
	err.Cause = cause
	return err
}

func (m *Machine) pastDeadline() bool {
	return !m.state.created.DeadlineAt.IsZero() && !m.state.created.DeadlineAt.After(m.now)
}

// failIfLate fails a run whose deadline has come before any of its code ran, and reports whether it did. So no chain
// outruns its deadline.
func (m *Machine) failIfLate() bool {
	if m.pastDeadline() {
		m.fail(deadlineExceeded(nil), "")
	}
	return m.ended()
}

// deadlineDue has a run clean up, unless it is doing so already.
func (m *Machine) deadlineDue() {
	if m.pastDeadline() {
		m.ready.Drop = append(m.ready.Drop, journal.DeadlineItem)
		m.requestCancel(journal.WorkflowCancelRequested{Reason: "its deadline has passed", Deadline: true})
	}
}

// holdRecheck is when a call is looked at again that has an attempt under way at its max_hold.
const holdRecheck = time.Minute

// holdDue fails a call that has been tried for its breaker's max_hold.
func (m *Machine) holdDue(name string) {
	switch call := m.state.open[name]; {
	case call == nil || call.giveUpAt.IsZero() || call.giveUpAt.After(m.now):
	case call.holdsSlot():
		call.holdStored = false
		m.touch(call)
	default:
		last := call.lastFailure.Body.(journal.TaskAttemptFailed)
		body := journal.JSON(m.config.Values.Read(call.lastFailure.Value))
		if m.record(journal.TaskFailed{Call: call.call(), Error: last.Error, Status: last.Status}, body) {
			m.settled()
		}
	}
}

func (o *op) holdTimer(dueAt time.Time) journal.Work {
	return journal.Work{Item: journal.HoldPrefix + o.name, State: journal.WorkTimer, DueAt: dueAt}
}
