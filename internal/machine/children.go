package machine

import (
	"cmp"
	"slices"

	"github.com/satay-go/satay/internal/journal"
)

func unknownWorkflow(name string) *journal.Error {
	return journal.Errorf(journal.UnknownWorkflowError,
		"there is no workflow %q; register it with PUT /v1/workflows/{name}, then retry the run", name)
}

func (m *Machine) vetChild(workflow string) *journal.Error {
	if _, known := m.env.Newest(workflow); !known {
		return unknownWorkflow(workflow)
	}
	if limit := m.config.Limits.ChildDepth; m.state.created.Depth >= limit {
		return journal.Errorf(journal.LimitExceededError,
			"child workflows are nested deeper than the limit of %d (--max-child-depth); loop, or use continueAsNew", limit)
	}
	return nil
}

// descendant is the first event's body for a run that this one starts. It gives nil if that fails this run.
func (m *Machine) descendant(workflow string) *journal.WorkflowCreated {
	codeVersion, known := m.env.Newest(workflow)
	if !known {
		m.fail(unknownWorkflow(workflow), "")
		return nil
	}
	own := &m.state.created
	return &journal.WorkflowCreated{
		WorkflowName: workflow, CodeVersion: codeVersion, EffectSafety: own.EffectSafety, Keyed: own.Keyed,
		Stubs: own.Stubs, Depth: own.Depth, Traceparent: own.Traceparent, Tracestate: own.Tracestate,
		StubsOnly: own.StubsOnly, Priority: own.Priority, HandlesFailureOf: own.HandlesFailureOf,
	}
}

// nameRun names a child, or with "" the successor.
func (m *Machine) nameRun(identity string) journal.Epoch {
	return m.env.NameRun(m.run.ID, m.state.seed(), identity)
}

func (m *Machine) scheduleChild(a *command) {
	created := m.descendant(a.Name)
	if created == nil {
		return
	}
	epoch := m.nameRun(a.name)
	created.Depth, created.Ancestors = created.Depth+1, m.ancestorsOf(a)
	created.Parent = &journal.Parent{RunID: m.run.ID, Identity: a.name, ChildRunID: epoch.RunID, Detached: a.Detach}
	child := newRun(m.config, *created, a.Input, epoch, m.now)
	m.config.Values.MarkEchoes(&child.Events[0], &m.state.echoes)
	if a.Options != nil {
		child.Run.Labels = m.storableLabels(a.Options.Labels)
	}
	input := child.Events[0].Value.Data
	b := journal.ChildWorkflowScheduled{
		Child: childOf(a.id, a.name), Scope: a.scope(), ChildRunID: epoch.RunID, Detached: a.Detach,
		InputRedacted: len(child.Run.Warnings) > 0,
	}

	twin := m.twins.take(a, input, b.InputRedacted)
	// A child's code sees only the stored input, so redaction hides no difference between the two. A twin that was
	// detached never completed as far as its parent knows, so it has no result for a child that is awaited.
	reused := m.mayReuse(a.name, twin, false) && (a.Detach || twin.CompletedSeq != 0)
	if twin.Twin != nil {
		b.Twin, b.Held = twin.Number, twin.Held && !a.Detach
		// A retry never starts a detached child twice, whatever its input: the first may still be running.
		reused = reused || a.Detach && m.state.fork.Retry && twin.Reusable() && twin.CompletedSeq == 0
		if twin.sameInput {
			input = twin.Volatile.Restore(input)
		}
	}
	var refused *journal.Error
	if reused || b.Held {
		b.ChildRunID, b.Reused = twin.ChildRunID, true
	} else if refused = m.placeChild(child, a); refused != nil {
		b.ChildRunID, b.Refused = "", true
	} else if child.Joins != "" {
		b.ChildRunID, b.Joined = child.Joins, true
	} else if twin.Twin != nil && twin.ChildRunID != "" && !m.forkNextRun(twin.ChildRunID, twin.sameInput) {
		return
	}
	switch ready := &m.ready; {
	case !m.record(b, twin.sharedValue(input)):
		ready.ChildForks = slices.DeleteFunc(ready.ChildForks, func(f ChildFork) bool {
			return f.Index == len(ready.NewRuns)
		})
	case reused:
		m.offerReuse(m.state.open[a.name], twin.Twin)
	case refused != nil:
		m.refusals = append(m.refusals, refusal{m.state.open[a.name], refused})
	case !b.Held:
		ready.NewRuns = append(ready.NewRuns, *child)
	}
}

func (m *Machine) childChanged(in *ChildChanged) {
	o, child := m.state.open[in.Link.Identity], in.Child
	if o == nil || o.childRunID != in.Link.ChildRunID {
		return
	}
	if in.Released {
		err := journal.Errorf(journal.CancelledError, "run %s is shared with other starts, and is no longer awaited",
			o.childRunID)
		if m.note(o.childFailed(err)) {
			m.settled()
		}
		return
	}
	m.state.echoes.Add(child.Echoes)
	var outcome journal.Body
	switch child.Status {
	case journal.Completed:
		outcome = journal.ChildWorkflowCompleted{Child: o.child(), ChildRunID: o.childRunID}
	case journal.Failed:
		if isUnreadable(child.Error) || isUnstubbed(child.Error) { // The parent could take it for a decline as well.
			m.failPast(o, child.Error)
			return
		}
		err := m.config.Storable(m.hideInTexts(child.Error))
		err.Stack = ""
		outcome = o.childFailed(err)
	case journal.Cancelled:
		outcome = o.childFailed(childCancelled(child.ID))
	default:
		m.state.setWaiting(o, child.Status == journal.Waiting || child.Status == journal.Paused)
		return
	}
	if m.record(outcome, child.Result) {
		m.settled()
	}
}

func (o *op) childFailed(err *journal.Error) journal.ChildWorkflowFailed {
	return journal.ChildWorkflowFailed{Child: o.child(), ChildRunID: o.childRunID, Error: err}
}

func childCancelled(runID string) *journal.Error {
	return journal.Errorf(journal.CancelledError, "child run %s was cancelled", runID)
}

// continueAsNew completes the run and starts its successor, which takes its place under its parent.
func (m *Machine) continueAsNew(input []byte) {
	created := m.descendant(m.run.Workflow)
	if created == nil {
		return
	}
	own := &m.state.created
	created.Parent, created.ContinuedFrom, created.ScheduledAt = own.Parent, m.run.ID, own.ScheduledAt
	created.Lane, created.Ancestors = own.Lane, own.Ancestors
	created.Deadline, created.DeadlineAt = own.Deadline, own.DeadlineAt
	next := newRun(m.config, *created, input, m.nameRun(""), m.now)
	next.Run.Labels, next.Chain = m.config.Values.RedactLabels(m.run.Labels), cmp.Or(m.chain, next.Run.ID)
	m.config.Values.MarkEchoes(&next.Events[0], &m.state.echoes)
	next.Run.Lane, next.Run.Shared = own.Lane, m.run.Shared
	m.passStateOn(next)
	next.Inbox = m.twins.unreadMessages()
	for i := 0; i < len(next.Inbox) && !m.state.echoes.Empty(); i++ {
		next.Inbox[i].Echoes = m.state.echoes.In(m.config.Values.Read(next.Inbox[i].Payload))
	}
	if twin := m.state.fork.ContinuedAs; twin != "" && !m.forkNextRun(twin, false) {
		return
	}
	m.ready.NewRuns = append(m.ready.NewRuns, *next)
	m.run.ContinuedAs = next.Run.ID
	m.complete(journal.Null)
}
