package simulation

import (
	"context"
	"slices"

	"github.com/stretchr/testify/require"
)

type fault string

var faults []fault

func declareFault(description fault) fault {
	faults = append(faults, description)
	return description
}

var (
	crashBeforeCommit  = declareFault("a crash before a commit")
	crashAfterCommit   = declareFault("a crash after a commit")
	crashAnywhere      = declareFault("a crash at any moment")
	readFails          = declareFault("a read fails")
	commitFails        = declareFault("a commit fails")
	commitReplyLost    = declareFault("a commit's reply is lost")
	handlerReplyLost   = declareFault("a handler's reply is lost")
	freezeBeforeCommit = declareFault("a freeze between deciding and committing")
	freezeAfterCommit  = declareFault("a freeze between committing and sending")
	freezeAnywhere     = declareFault("a freeze at any moment")
	leaseRunsOut       = declareFault("a freeze outlasts the lease")
	leaseLostUnnoticed = declareFault("a lease runs out before its node expects it")
	tinyCache          = declareFault("a node can keep one machine or none")
	duplicateOffer     = declareFault("a duplicate offer")
	staleOffer         = declareFault("a stale offer")
	handOver           = declareFault("a clean hand-over")
	taskPaused         = declareFault("a task is paused for a while")
	lastMomentEvent    = declareFault("an event arrives while its wait is being given up")
	callbackLost       = declareFault("a handler never calls back")
	callbackRepeated   = declareFault("a handler calls back twice")
	settingsChanged    = declareFault("a task's or workflow's limits change")
	handlerDown        = declareFault("a handler is down for a while")

	// The others lead to these, each of which shows a guard at work.
	handlerReplyLate    = declareFault("a handler's reply reaches a node that has lost its lease")
	refusedForLease     = declareFault("a step is refused for its lease")
	refusedForVersion   = declareFault("a step is refused for its version")
	refusedForInbox     = declareFault("a step is refused for the inbox")
	refusedForSlot      = declareFault("a step is refused for want of a slot")
	refusedForChild     = declareFault("a step is refused for where its child goes")
	refusedForAddressee = declareFault("a step is refused for the run that it sends to")
	refusedOtherwise    = declareFault("a step is refused for its owner, the revision or a start's key")
	overtaken           = declareFault("an attempt is over in the step that starts it")

	// These show that the workloads reach each part of lanes.
	runQueued      = declareFault("a run queues")
	runReplaced    = declareFault("a run is replaced")
	startJoined    = declareFault("a start or a child joins a run")
	startMerged    = declareFault("a start or a child is merged into a run")
	startRejected  = declareFault("a start is rejected")
	startedAgain   = declareFault("a start is made again")
	deadlinePassed = declareFault("a run fails at its deadline")
	probeSent      = declareFault("an open breaker lets a probe through")
	holdEnded      = declareFault("a call fails at max_hold")

	runPaused     = declareFault("a run is paused")
	outcomeKept   = declareFault("a pause keeps an outcome")
	runUpgraded   = declareFault("a run is upgraded")
	eventHandled  = declareFault("a handler of events replies")
	runRetried    = declareFault("a run is retried")
	feedFollowed  = declareFault("a feed gives a message")
	hookDelivered = declareFault("a hook's delivery is stored")
	hookJoined    = declareFault("a delivery joins a run as an event")
	hookRepeated  = declareFault("a delivery is found to be a repeat")
)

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

// disturb does what needs no particular moment: some of the faults, and what clients do.
func (s *simulation) disturb() {
	if s.moves >= s.calmFrom {
		return
	}
	switch n := pick(s, s.nodes...); {
	case s.inject(crashAnywhere, 600):
		n.crash()
	case s.inject(freezeAnywhere, 100):
		n.freeze()
	case !n.draining && s.inject(handOver, 500):
		n.drain()
	case len(s.offers) > 0 && s.inject(staleOffer, 30):
		n.offerAgain(pick(s, s.offers...))
	case !n.frozen() && !n.lease.lost:
		for _, action := range clientActions {
			if s.chance(action.oneIn) {
				action.do(n)
				return
			}
		}
	}
}

// crash kills the node, and starts another in its place.
func (n *node) crash() {
	n.logf("%s crashes", n.id)
	for _, r := range n.order {
		r.crashesOnTrial = min(r.crashesOnTrial+1, r.strikes)
	}
	n.close(false)
	n.expire()
	n.startNode()
}

// expire ends the node's lease for the database. On SQLite the next node to start does the rest.
func (n *node) expire() {
	if n.lease.lost = true; n.db.shared() {
		n.db.expire(n.t, n.lease.nodeID)
		n.laterOnAnyNode(func(other *node) { require.NoError(n.t, other.Cluster.TakeOver(n.t.Context())) })
	}
}

// freeze stops the node for a while. If it loses its lease, it then joins again with all that it had in memory.
func (n *node) freeze() {
	n.logf("%s freezes", n.id)
	n.thawsAt = n.moves + 5 + n.random.IntN(120)
	if !n.db.shared() || n.lease.lost || n.chance(4) {
		return
	}
	if n.expire(); n.chance(4) {
		n.note(leaseLostUnnoticed)
	} else {
		n.note(leaseRunsOut)
		require.Error(n.t, n.store.Renew())
	}
	n.later(n, func() {
		n.logf("%s joins again", n.id)
		n.join()
		n.refresh()
	})
}

func (n *node) frozen() bool { return n.moves < n.thawsAt }

func (s *simulation) thaw() bool {
	i := slices.IndexFunc(s.nodes, (*node).frozen)
	if i >= 0 {
		s.nodes[i].thawsAt = 0
	}
	return i >= 0
}

// drain stops the node cleanly, with no limit to its grace, and starts another in its place.
func (n *node) drain() {
	n.draining = true
	ctx, cancel := context.WithCancel(n.t.Context())
	n.requests.Go(func() { <-n.gone; cancel() })
	n.requests.Go(func() {
		n.Driver.Drain(ctx)
		_ = n.await("drained", func(func(error)) {
			n.logf("%s leaves", n.id)
			n.close(true)
			n.startNode()
		})
	})
}
