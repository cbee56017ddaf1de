package views

import (
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// fold turns a journal into nodes. Its work is linear in the journal's length, however often the run was forked.
type fold struct {
	nodes      []*Node // in the order of their first scheduling
	byIdentity map[string]*Node
	// touched lists the nodes that had an event since the last cut. A cut changes no others.
	touched []*Node
	// cuts are the RunForked events. The last is the run's own, and those before it are copies.
	cuts []Cut
}

// Cut is a RunForked event.
type Cut struct {
	journal.RunForked
	Seq  int64
	Time time.Time
}

func foldAll(events []journal.Event) *fold {
	f := &fold{byIdentity: map[string]*Node{}}
	for i := range events {
		f.apply(&events[i])
	}
	return f
}

func (f *fold) apply(e *journal.Event) {
	node := f.byIdentity[e.Identity()]
	switch b := e.Body.(type) {
	case journal.RunForked:
		f.cut(Cut{b, e.Seq, e.Time})
	case journal.WorkflowResumed:
		f.each(b.Interrupted, (*Node).interrupt)
	case journal.WorkflowCancelRequested: // No other event will settle what it rejects.
		f.each(b.Interrupted, func(rejected *Node) {
			rejected.settle(e, Cancelled, false)
			f.touch(rejected)
		})
	case journal.WorkAbandoned:
		f.each(b.Interrupted, func(left *Node) { left.closeUnsettled(e.Time, Abandoned) })
	case journal.EventHandled:
		if wait := f.byIdentity[b.Identity]; wait != nil && b.Error != nil {
			wait.Status, wait.Error = Failed, b.Error
		}
	case journal.Ending:
		status := Abandoned
		if b.Status() == journal.Cancelled {
			status = Cancelled
		}
		for _, left := range f.nodes {
			left.closeUnsettled(e.Time, status)
		}
	case journal.Scheduling:
		// A fork schedules again the timers, waits and children that were unfinished at its cut.
		if node == nil {
			node = &Node{}
			f.nodes, f.byIdentity[e.Identity()] = append(f.nodes, node), node
		}
		*node = newNode(e, b.Scheduled())
		f.touch(node)
	default:
		if node != nil {
			node.apply(e)
			f.touch(node)
		}
	}
}

// each visits the nodes that have these identities.
func (f *fold) each(identities []string, visit func(*Node)) {
	for _, identity := range identities {
		if node := f.byIdentity[identity]; node != nil {
			visit(node)
		}
	}
}

func (f *fold) touch(node *Node) {
	if last := len(f.touched) - 1; last < 0 || f.touched[last] != node {
		f.touched = append(f.touched, node)
	}
}

func (f *fold) cut(cut Cut) {
	for _, node := range f.touched {
		if node.settledSeq != 0 {
			node.Reused = true
		} else if node.Kind == journal.KindCall && node.outstanding() {
			node.interrupt()
		}
	}
	f.touched, f.cuts = f.touched[:0], append(f.cuts, cut)
	f.each(cut.Held, func(held *Node) {
		held.Status = Held
		f.touch(held) // The next cut makes it pending again, unless that holds it too.
	})
}
