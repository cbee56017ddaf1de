package machine

import (
	"cmp"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

func unknownWorkflow(name string) *journal.Error {
	return journal.Errorf(journal.UnknownWorkflowError,
		"there is no workflow %q; register it with PUT /v1/workflows/{name}, then retry the run", name)
}

func (m *Machine) vetChild(workflow string) *journal.Error {
	if _, known := m.world.Newest(workflow); !known {
		return unknownWorkflow(workflow)
	}
	if limit := m.config.Limits.ChildDepth; m.state.created.Depth >= limit {
		return journal.Errorf(journal.LimitExceededError,
			"child workflows are nested deeper than the limit of %d (--max-child-depth); loop, or use continueAsNew", limit)
	}
	return nil
}

// offspring is the first event's payload for a run that this one starts.
func (m *Machine) offspring(workflow string) *journal.Payload {
	codeVersion, known := m.world.Newest(workflow)
	if !known {
		m.fail(unknownWorkflow(workflow), "")
		return nil
	}
	own := &m.state.created
	return &journal.Payload{
		WorkflowName: workflow, CodeVersion: codeVersion, EffectSafety: own.EffectSafety, Keyed: own.Keyed,
		Stubs: own.Stubs, Depth: own.Depth, Traceparent: own.Traceparent, Tracestate: own.Tracestate,
	}
}

// newRun names a child, or with "" the successor.
func (m *Machine) newRun(identity string) journal.Epoch {
	epochs := m.state.created.Epochs
	return m.world.NewRun(m.run.ID, epochs[len(epochs)-1].Seed, identity)
}

func (m *Machine) scheduleChild(a *ask, p *journal.Payload) {
	created := m.offspring(a.Name)
	if created == nil {
		return
	}
	epoch := m.newRun(a.name)
	created.Depth++
	created.Parent = &journal.Parent{RunID: m.run.ID, Identity: a.name, ChildRunID: epoch.RunID, Detached: a.Detach}
	child := opening(m.config, created, a.Input, epoch, m.now)
	child.Events[0].MarkEchoes(&m.state.echoes)
	input := child.Events[0].Value
	p.ChildRunID, p.Detached, p.InputRedacted = epoch.RunID, a.Detach, len(child.Run.Warnings) > 0

	twin := m.twins.take(a, input, p.InputRedacted)
	// A child's code sees only the stored input, so redaction hides no difference between the two. A twin that was
	// detached never completed as far as its parent knows, so it has no result for a child that is awaited.
	reused := m.mayReuse(a.name, twin, false) && (a.Detach || twin.CompletedSeq != 0)
	if twin.Twin != nil {
		p.Twin, p.Held = twin.Number, twin.Held && !a.Detach
		// A retry never starts a detached child twice, whatever its input: the first may still be running.
		reused = reused || a.Detach && m.state.fork.Retry && twin.Reusable() && twin.CompletedSeq == 0
		if twin.sameInput {
			input = twin.Volatile.Restore(input)
		}
		if !reused && !p.Held && !m.inherit(twin.ChildRunID, twin.sameInput) {
			return
		}
	}
	if reused || p.Held {
		p.ChildRunID, p.Reused = twin.ChildRunID, true
	}
	if !m.record(journal.ChildWorkflowScheduled, p, input) {
		m.step.Heirs = slices.DeleteFunc(m.step.Heirs, func(h Heir) bool { return h.Opening == len(m.step.Openings) })
		return
	}
	if reused {
		m.offerReuse(m.state.open[a.name], twin.Twin)
	} else if !p.Held {
		m.step.Openings = append(m.step.Openings, *child)
	}
}

// ChildChanged takes the present state of a child, which is its last successor if it was continued.
func (m *Machine) ChildChanged(link *journal.Parent, child *journal.Run, now time.Time) {
	m.input(now, func() {
		o := m.state.open[link.Identity]
		if o == nil || o.childRunID != link.ChildRunID {
			return
		}
		m.state.echoes.Add(child.Echoes)
		p := o.subject()
		p.ChildRunID = o.childRunID
		eventType := journal.ChildWorkflowFailed
		switch child.Status {
		case journal.Running, journal.Waiting:
			m.state.setWaiting(o, child.Status == journal.Waiting)
			return
		case journal.Completed:
			eventType = journal.ChildWorkflowCompleted
		case journal.Failed:
			if isUnreadable(child.Error) { // The parent could take it for a decline as well.
				m.failPast(o, child.Error)
				return
			}
			p.Error = m.config.Storable(m.hideInTexts(child.Error))
			p.Error.Stack = ""
		case journal.Cancelled:
			p.Error = journal.Errorf(journal.CancelledError, "child run %s was cancelled", child.ID)
		}
		if result, _ := m.config.scrub(child.Result); m.record(eventType, p, result) {
			m.settled()
		}
	})
}

// continueAsNew completes the run and starts its successor, which takes its place under its parent.
func (m *Machine) continueAsNew(input []byte) {
	created := m.offspring(m.run.Workflow)
	if created == nil {
		return
	}
	created.Parent, created.ContinuedFrom = m.state.created.Parent, m.run.ID
	created.ScheduledAt = m.state.created.ScheduledAt
	next := opening(m.config, created, input, m.newRun(""), m.now)
	next.Run.Labels, next.Chain = m.config.scrubLabels(m.run.Labels), cmp.Or(m.chain, next.Run.ID)
	next.Events[0].MarkEchoes(&m.state.echoes)
	next.Inbox = m.twins.unreadEvents()
	if twin := m.state.fork.ContinuedAs; twin != "" && !m.inherit(twin, false) {
		return
	}
	m.step.Openings = append(m.step.Openings, *next)
	m.run.ContinuedAs = next.Run.ID
	m.complete(journal.Null)
}
