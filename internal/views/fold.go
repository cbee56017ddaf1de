package views

import "github.com/satay-go/satay/internal/journal"

// fold turns a journal into nodes. Its work is linear in the journal's length, however often the run was forked.
type fold struct {
	nodes      []*Node // in the order of their first scheduling
	byIdentity map[string]*Node
	// touched lists the nodes that had an event since the last cut. A cut changes no others.
	touched []*Node
	// cuts are the RunForked events. The last is the run's own, and those before it are copies.
	cuts []journal.Event
}

func foldAll(events []journal.Event) *fold {
	f := &fold{byIdentity: map[string]*Node{}}
	for i := range events {
		f.apply(&events[i])
	}
	return f
}

func (f *fold) apply(e *journal.Event) {
	switch node := f.byIdentity[e.Payload.Identity]; {
	case e.Type == journal.RunForked:
		f.cut(e)
	case e.Type == journal.WorkflowResumed:
		for _, identity := range e.Payload.Interrupted {
			if lost := f.byIdentity[identity]; lost != nil {
				lost.interrupt()
			}
		}
	case e.Type == journal.WorkflowCancelRequested:
		f.reject(e)
	case e.Type == journal.WorkAbandoned:
		f.abandon(e)
	case e.Type.Terminal():
		f.end(e)
	case e.Type.Schedules():
		// A fork schedules again the timers, waits and children that were unfinished at its cut.
		if node == nil {
			node = &Node{}
			f.nodes, f.byIdentity[e.Payload.Identity] = append(f.nodes, node), node
		}
		*node = newNode(e)
		f.touch(node)
	case node != nil:
		node.apply(e)
		f.touch(node)
	}
}

func (f *fold) touch(node *Node) {
	if last := len(f.touched) - 1; last < 0 || f.touched[last] != node {
		f.touched = append(f.touched, node)
	}
}

func (f *fold) cut(e *journal.Event) {
	for _, node := range f.touched {
		if node.settledSeq != 0 {
			node.Reused = true
		} else if node.Kind == journal.KindCall && node.outstanding() {
			node.interrupt()
		}
	}
	f.touched, f.cuts = f.touched[:0], append(f.cuts, *e)
	for _, identity := range e.Payload.Interrupted {
		if node := f.byIdentity[identity]; node != nil {
			node.Status = Held
			f.touch(node) // The next cut holds it only if it names it too.
		}
	}
}

// reject settles what a request to cancel names, since no other event will.
func (f *fold) reject(e *journal.Event) {
	for _, identity := range e.Payload.Interrupted {
		if node := f.byIdentity[identity]; node != nil {
			node.settle(e, Cancelled)
			f.touch(node)
		}
	}
}

// abandon closes what the workflow's function left behind, while the run goes on with other calls.
func (f *fold) abandon(e *journal.Event) {
	for _, identity := range e.Payload.Interrupted {
		if node := f.byIdentity[identity]; node != nil && node.outstanding() {
			node.giveUp(e.Time, Abandoned)
		}
	}
}

func (f *fold) end(e *journal.Event) {
	status := Abandoned
	if e.Type == journal.WorkflowCancelled {
		status = Cancelled
	}
	for _, node := range f.nodes {
		if node.outstanding() {
			node.giveUp(e.Time, status)
		}
	}
}
