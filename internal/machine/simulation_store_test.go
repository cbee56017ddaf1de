package machine_test

import (
	"errors"
	"slices"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
)

// This file adds to the service's rows what internal/store has for several nodes: leases, guards and input rows.

var (
	errStale       = errors.New("the step is stale")
	errUnavailable = errors.New("the step may or may not have been stored")
)

type lease struct {
	name string
	// lost says that it ran out, and removed that its row is gone, which is also so after a clean stop.
	lost, removed bool
}

// guard is what the store has of a run besides the rows that its journal implies.
type guard struct {
	version int64
	owner   *lease
	inputs  map[string]journal.Signal
}

func (g *guard) allows(l *lease) bool { return g.owner == nil || g.owner == l || g.owner.removed }

// offer is a row of the scheduler table, as read at a version of its run.
type offer struct {
	runID   string
	version int64
	journal.Work
	signal journal.Signal
}

// proposal is a step on its way to the store.
type proposal struct {
	machine.Step
	opening *journal.NewRun
	version int64
	// machine took the step, under the lease basis. A step that only discards inputs has no machine.
	machine *machine.Machine
	basis   *lease
}

// front lists the rows that are due and that a node may take. Every wait that has an event is due, not only the oldest,
// so that runs compete for events.
func (s *simulation) front(l *lease) (due []offer) {
	for _, r := range s.order {
		g := s.guards[r]
		if len(r.rows)+len(g.inputs) == 0 || !g.allows(l) {
			continue
		}
		for _, item := range sortedKeys(r.rows) {
			row := r.rows[item]
			w, waits := r.waits[item]
			if !row.DueAt.IsZero() && !row.DueAt.After(s.now) || waits && !r.parked[item] && s.match(r, &w) != nil {
				due = append(due, offer{runID: r.ID, version: g.version, Work: row})
			}
		}
		for _, item := range sortedKeys(g.inputs) {
			due = append(due, offer{r.ID, g.version, journal.Work{Item: item, State: journal.WorkInput}, g.inputs[item]})
		}
	}
	return due
}

func (s *simulation) stored(r *run) *machine.Stored {
	stored := &machine.Stored{Run: r.Run, Chain: r.chain, Events: slices.Clone(r.events), Behind: r.behind()}
	stored.CallbacksDue = r.callbacksDue()
	for _, child := range s.order {
		if child.ParentRunID == r.ID && child.Status == journal.Waiting {
			stored.WaitingChildren = append(stored.WaitingChildren, child.chain)
		}
	}
	return stored
}

// propose stores a step if its guards hold. l is the lease that its node has by now.
func (s *simulation) propose(p *proposal, l *lease) error {
	r := s.runs[p.RunID]
	switch g := s.guards[r]; {
	case l.lost:
		s.note(refusedForLease)
		return errUnavailable
	case p.opening != nil && r != nil, p.opening == nil && (g.version != p.version || !g.allows(l)):
		s.note(refusedForVersion)
		return errStale
	case !s.inboxAllows(r, p.Waits):
		s.note(refusedForInbox)
		return errStale
	case p.opening != nil:
		r = s.insert(p.opening)
	}
	g := s.guards[r]
	if g.version, g.owner = g.version+1, nil; p.Owned {
		g.owner = l
	}
	s.logf("%s commits version %d of %s, dropping %v", l.name, g.version, r.ID, p.Drop)
	step := p.Step
	step.Events = nil
	for i := range p.Events {
		row := store(s.t, &p.Events[i])
		step.Events = append(step.Events, row.event(s.t))
		s.logf("  %d %d %s %s %s", row.Seq, row.Micros, row.Type, row.Payload, row.Value)
	}
	s.write(r, &step)
	for _, item := range p.Drop {
		delete(g.inputs, item)
	}
	if p.machine != nil {
		s.checkStep(r, p, l)
	}
	s.openRuns(r, &step)
	for _, signal := range p.Signals {
		s.signal(signal)
	}
	return nil
}

func (s *simulation) inboxAllows(r *run, changes []journal.WaitChange) bool {
	defer s.withdrawLetters()
	for _, w := range changes {
		if w.Consumed == 0 {
			continue
		}
		i := slices.IndexFunc(s.inbox, func(l letter) bool { return l.Position == w.Consumed })
		if i < 0 {
			return false
		}
		s.inbox[i].offered = true
	}
	return !slices.ContainsFunc(changes, func(w journal.WaitChange) bool {
		return w.TimedOut && s.match(r, &w.Wait) != nil
	})
}

func (s *simulation) signal(signal journal.Signal) {
	to := s.runs[signal.To]
	if signal.Cancel != nil && signal.Cancel.FromParent {
		to = s.successor(to)
	}
	if !to.Status.Terminal() {
		s.guards[to].inputs[s.name("!")] = signal
	}
}

// disown removes a lease, and leaves an input for each run for which it had attempts in flight.
func (s *simulation) disown(l *lease) {
	l.removed = true
	for _, r := range s.order {
		if g := s.guards[r]; g.owner == l && r.inFlight() {
			s.logf("%s is taken from %s", r.ID, l.name)
			g.version, g.owner, g.inputs["!resume"] = g.version+1, nil, journal.Signal{}
		}
	}
}
