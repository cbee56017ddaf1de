package machine_test

import (
	"slices"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

type fault string

const (
	crashBeforeCommit  fault = "a crash before a commit"
	crashAfterCommit   fault = "a crash after a commit"
	crashAnywhere      fault = "a crash at any moment"
	commitFails        fault = "a commit fails"
	commitReplyLost    fault = "a commit's reply is lost"
	handlerReplyLost   fault = "a handler's reply is lost"
	handlerReplyLate   fault = "a handler's reply reaches a node that has lost the run"
	freezeBeforeCommit fault = "a freeze between deciding and committing"
	freezeAfterCommit  fault = "a freeze between committing and sending"
	freezeAnywhere     fault = "a freeze at any moment"
	eviction           fault = "a machine is evicted"
	duplicateOffer     fault = "a duplicate offer"
	staleOffer         fault = "a stale offer"
	handOver           fault = "a clean hand-over"
	lastMomentEvent    fault = "an event arrives while its wait is being given up"
	callbackLost       fault = "a handler never calls back"
	callbackRepeated   fault = "a handler calls back twice"
	// The others lead to these, each of which shows a guard of the store at work.
	refusedForLease   fault = "a step is refused for its lease"
	refusedForVersion fault = "a step is refused for its version or owner"
	refusedForInbox   fault = "a step is refused for the inbox"
	overtaken         fault = "a callback overtakes an attempt that is being started"
)

var faults = []fault{
	crashBeforeCommit, crashAfterCommit, crashAnywhere, commitFails, commitReplyLost, handlerReplyLost,
	handlerReplyLate, freezeBeforeCommit, freezeAfterCommit, freezeAnywhere, eviction, duplicateOffer, staleOffer,
	handOver, lastMomentEvent, callbackLost, callbackRepeated, refusedForLease, refusedForVersion, refusedForInbox,
	overtaken,
}

// inject reports whether a fault is to happen now.
func (s *simulation) inject(f fault, oneIn int) bool {
	if s.moves >= s.calmFrom || !s.chance(oneIn*s.rarity) {
		return false
	}
	s.note(f)
	return true
}

func (s *simulation) note(f fault) {
	s.injected[f]++
	s.logf("! %s", f)
}

// disturb does what needs no particular moment: some of the faults, and what clients and the clock do.
func (s *simulation) disturb() {
	if s.moves >= s.calmFrom {
		return
	}
	switch n := pick(s, s.nodes); {
	case s.inject(crashAnywhere, 300):
		n.crash()
	case s.inject(freezeAnywhere, 150):
		n.freeze()
	case !n.draining && s.inject(handOver, 150):
		n.drain()
	case len(s.offers) > 0 && s.inject(staleOffer, 30):
		n.offer(pick(s, s.offers))
	case s.chance(10):
		s.askToStart()
	case s.chance(25):
		s.now = s.now.Add(time.Duration(s.random.IntN(3000)) * time.Millisecond)
	case len(s.order) > 0 && s.chance(20):
		to := pick(s, s.order)
		if s.chance(2) {
			to = nil
		}
		s.sendEvent(to, pick(s, []string{"x", "x", "y"}), pick(s, []string{"", "", "k"}))
	case len(s.order) > 0 && s.chance(75):
		if r := pick(s, s.order); r.Workflow != "ledger" && r.Workflow != "clerk" {
			s.cancelled[r] = true
			cancel := &journal.Cancel{Reason: gently, Graceful: true}
			if s.chance(4) {
				cancel = &journal.Cancel{Reason: "by chance"}
			}
			s.signal(journal.Signal{To: r.ID, Cancel: cancel})
		}
	}
}

// crash kills the node. Another starts in its place, and someone finds its lease expired in due course.
func (n *node) crash() {
	n.logf("%s crashes", n.lease.name)
	n.expire()
	n.replace()
}

func (n *node) expire() {
	old := n.lease
	old.lost = true
	n.later(nil, func() { n.disown(old) })
}

func (n *node) replace() {
	n.close()
	n.dead = true
	n.jobs = slices.DeleteFunc(n.jobs, func(j job) bool { return j.node == n })
	n.nodes[slices.Index(n.nodes, n)] = n.newNode()
}

// freeze stops the node for a while, mostly past its lease. It then joins again, with all that it had in memory.
func (n *node) freeze() {
	n.logf("%s freezes", n.lease.name)
	n.thawsAt = n.moves + 5 + n.random.IntN(80)
	if old := n.lease; !old.lost && !n.chance(4) {
		n.expire()
		n.later(n, func() {
			n.disown(old)
			n.lease = &lease{name: n.name("node")}
			n.logf("%s joins again as %s", old.name, n.lease.name)
		})
	}
}

func (n *node) frozen() bool { return n.moves < n.thawsAt }

func (s *simulation) thaw() bool {
	i := slices.IndexFunc(s.nodes, (*node).frozen)
	if i >= 0 {
		s.nodes[i].thawsAt = 0
	}
	return i >= 0
}

// drain starts no more attempts, and leaves once the outcomes of those in flight are committed.
func (n *node) drain() {
	n.draining = true
	n.later(n, func() {
		for _, r := range n.residents {
			if r.busy || len(r.requests) > 0 {
				n.drain()
				return
			}
		}
		n.logf("%s leaves", n.lease.name)
		n.disown(n.lease)
		n.replace()
	})
}
