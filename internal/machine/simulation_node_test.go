package machine_test

import (
	"errors"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
)

// This file is a model of internal/runs, whose goroutines no seed can order. Its functions have the names and the
// rules of those in mailbox.go, step.go, birth.go and send.go there, and must change when those do. Where the engine
// waits for the store or the network, the model queues a job.

type node struct {
	*simulation
	lease          *lease
	residents      map[string]*resident
	thawsAt        int
	draining, dead bool
}

func (s *simulation) newNode() *node {
	return &node{simulation: s, lease: &lease{name: s.name("node")}, residents: map[string]*resident{}}
}

func (n *node) Admit(string, bool) bool { return !n.draining && !n.chance(6) }

func (n *node) close() {
	for _, r := range n.residents {
		r.forget()
	}
}

// resident is what one node has of a run in memory.
type resident struct {
	*node
	id      string
	mailbox []mail
	busy    bool

	machine           *machine.Machine
	basis             *lease
	version, loadedAt int64
	resumed           bool
	// requests holds each call's attempt from when it is sent until its outcome is committed.
	requests map[string]*machine.Attempt
}

// mail is an input. With nothing set, it only makes the run check its attempts.
type mail struct {
	birth *journal.NewRun
	offer *offer
	// attempt has ended, with no outcome if the lease ran out before it was sent or answered.
	attempt *machine.Attempt
	outcome *journal.Outcome
}

func (in mail) unsent() bool { return in.attempt != nil && in.outcome == nil }

func (in mail) cancels() bool {
	return in.offer != nil && in.offer.signal.Cancel != nil && !in.offer.signal.Cancel.Graceful
}

func (n *node) offer(o *offer) { n.later(n, func() { n.post(o.runID, mail{offer: o}) }) }

func (n *node) post(runID string, in mail) {
	r := n.residents[runID]
	if r == nil {
		r = &resident{node: n, id: runID, requests: map[string]*machine.Attempt{}}
		n.residents[runID] = r
	}
	if r.mailbox = append(r.mailbox, in); !r.busy {
		r.busy = true
		n.later(n, r.next)
	}
}

func (r *resident) forget() {
	if r.machine != nil {
		r.machine.Close()
		r.machine = nil
	}
}

func (r *resident) next() {
	if len(r.mailbox) == 0 {
		if r.busy = false; r.machine != nil && r.inject(eviction, 4) {
			r.forget()
		}
		return
	}
	count := slices.IndexFunc(r.mailbox, func(in mail) bool { return in.birth != nil })
	if count < 0 {
		count = len(r.mailbox)
	}
	inputs := r.mailbox[:max(count, 1)]
	if r.mailbox = r.mailbox[len(inputs):]; inputs[0].birth != nil {
		r.bear(inputs[0].birth)
	} else {
		r.take(inputs)
	}
}

// take holds on to its inputs until a step has dealt with them.
func (r *resident) take(inputs []mail) {
	r.step(inputs, func(err error) {
		if err == nil {
			r.later(r.node, r.next)
			return
		}
		r.forget()
		r.later(r.node, func() { r.take(inputs) })
	})
}

func (r *resident) bear(o *journal.NewRun) {
	if r.machine != nil || len(r.requests) > 0 {
		r.forget()
		r.next()
		return
	}
	r.machine = machine.Begin(&r.config, r.node, r.code(o.Run.CodeVersion), o, r.now)
	r.version, r.loadedAt, r.resumed, r.basis = 0, 0, true, r.lease
	r.commit(&proposal{Step: r.machine.Flush(), opening: o}, nil, func(err error) {
		if err == nil {
			delete(r.unanswered, r.id)
		} else if r.forget(); !errors.Is(err, errStale) {
			r.post(r.id, mail{})
		}
		r.later(r.node, r.next)
	})
}

func (r *resident) step(inputs []mail, done func(error)) {
	r.basis = r.lease
	for _, in := range inputs {
		if in.unsent() {
			r.closeRequest(in.attempt)
		}
	}
	if slices.ContainsFunc(inputs, r.outdates) {
		r.forget()
	}
	row := r.runs[r.id]
	if g := r.guards[row]; r.machine == nil {
		switch {
		case row == nil || !g.allows(r.lease):
			clear(r.requests)
			done(nil)
			return
		case row.Status.Terminal():
			clear(r.requests)
			r.discardSignals(row, inputs, done)
			return
		}
		r.machine = machine.Load(&r.config, r.node, r.code(row.CodeVersion), r.stored(row))
		r.version, r.loadedAt, r.resumed = g.version, g.version, false
	}
	r.commit(&proposal{Step: r.decide(row, inputs)}, inputs, done)
}

func (r *resident) outdates(in mail) bool {
	return in.unsent() || in.offer != nil && (in.offer.version > r.version || in.offer.version < r.loadedAt)
}

func (r *resident) alive(call string, attempt int) bool {
	open := r.requests[call]
	return open != nil && open.Number == attempt
}

func (r *resident) decide(row *run, inputs []mail) machine.Step {
	defer r.withdrawLetters()
	var delivered []string
	for _, in := range inputs {
		if r.machine.Run().Status.Terminal() {
			break
		}
		if !r.resumed && !in.cancels() {
			r.machine.Resume(r.alive, r.now)
			r.resumed = true
		}
		if len(inputs) == 1 && !in.cancels() && !r.machine.Behind() && r.chance(10) {
			r.machine.HoldBack() // As the engine does to a suspect.
		}
		switch {
		case in.outcome != nil:
			r.machine.Finish(in.attempt.Call, in.attempt.Number, in.outcome, r.now)
		case in.offer != nil:
			r.applyOffer(row, in.offer)
			if in.offer.State == journal.WorkInput && in.offer.Item != journal.AdvanceItem {
				delivered = append(delivered, in.offer.Item)
			}
		}
	}
	step := r.machine.Flush()
	step.Drop = append(step.Drop, delivered...)
	return step
}

func (r *resident) applyOffer(row *run, o *offer) {
	switch {
	case o.State == journal.WorkDue:
		r.machine.Due(o.Item, r.now)
	case o.State == journal.WorkTimer:
		r.wake(row, o.Item)(r.machine)
	case o.State == journal.WorkCallback:
		if len(r.guards[row].inputs) == 0 {
			r.machine.Due(o.Item, r.now)
		}
	case o.signal.Callback != nil:
		r.machine.CallBack(o.signal.Callback, r.now)
	case o.signal.Cancel != nil && o.signal.Cancel.Graceful:
		r.machine.RequestCancel(o.signal.Cancel.Reason, r.now)
	case o.signal.Cancel != nil:
		r.machine.Cancel(o.signal.Cancel.Reason, r.now)
	case o.signal.Child != nil:
		child := r.runs[o.signal.Child.ChildRunID]
		require.NotNil(r.t, child)
		r.machine.ChildChanged(o.signal.Child, &r.successor(child).Run, r.now)
	default:
		r.machine.Advance(r.now)
	}
}

func (r *resident) commit(p *proposal, inputs []mail, done func(error)) {
	act := func(err error) {
		if err != nil {
			done(err)
			return
		}
		for _, in := range inputs {
			if in.attempt != nil {
				r.closeRequest(in.attempt)
			}
		}
		if r.machine.Run().Status.Terminal() {
			clear(r.requests)
			r.forget()
		} else {
			r.sendAll(p.Attempts)
		}
		done(nil)
	}
	if p.version, p.machine, p.basis = r.version, r.machine, r.basis; p.opening == nil && p.Empty() {
		act(nil)
		return
	}
	r.persist(p, func(err error) {
		if err == nil {
			r.version++
		}
		act(err)
	})
}

// persist is a step's way to the store and back, with all that can go wrong on it.
func (r *resident) persist(p *proposal, done func(error)) {
	if r.inject(freezeBeforeCommit, 40) {
		r.freeze()
	}
	for _, w := range p.Waits {
		if w.Closed && w.Consumed == 0 && w.Types[0] == "x" && r.inject(lastMomentEvent, 2) {
			r.sendEvent(nil, "x", w.Key)
		}
	}
	r.later(r.node, func() {
		if r.inject(crashBeforeCommit, 40) {
			r.crash()
			return
		}
		err := errUnavailable
		if !r.inject(commitFails, 15) {
			err = r.propose(p, r.lease)
		}
		switch {
		case err != nil:
		case r.inject(crashAfterCommit, 30):
			r.crash()
		case r.inject(freezeAfterCommit, 30):
			r.freeze()
		case r.inject(commitReplyLost, 12):
			err = errUnavailable
			for i := range p.Attempts {
				r.attempts[attemptOf(r.id, &p.Attempts[i])].unacknowledged = true
			}
		}
		r.later(r.node, func() { done(err) })
	})
}

func (r *resident) discardSignals(row *run, inputs []mail, done func(error)) {
	p := &proposal{version: r.guards[row].version}
	for _, in := range inputs {
		if in.offer == nil || in.offer.State != journal.WorkInput {
			continue
		}
		p.Drop = append(p.Drop, in.offer.Item)
		if cancel := in.offer.signal.Cancel; cancel != nil && cancel.FromParent && row.ContinuedAs != "" {
			p.Signals = append(p.Signals, journal.Signal{To: row.chain, Cancel: cancel})
		}
	}
	if p.RunID = r.id; len(p.Drop) > 0 {
		r.persist(p, done)
	} else {
		done(nil)
	}
}

func (r *resident) sendAll(attempts []machine.Attempt) {
	for _, a := range attempts {
		if a.Overtaken {
			r.note(overtaken)
			continue
		}
		r.requests[a.Call] = &a
		basis, open := r.basis, func() bool { return r.requests[a.Call] == &a }
		r.later(r.node, func() {
			switch {
			case !open():
			case basis.lost:
				r.post(r.id, mail{attempt: &a})
			default:
				r.request(r.node, r.id, &a, func(outcome *journal.Outcome) {
					if outcome.Error != nil && outcome.Status == 0 && basis.lost {
						outcome = nil
					}
					if open() {
						r.post(r.id, mail{attempt: &a, outcome: outcome})
					}
				})
			}
		})
	}
}

func (r *resident) closeRequest(a *machine.Attempt) {
	if r.alive(a.Call, a.Number) {
		delete(r.requests, a.Call)
	}
}
