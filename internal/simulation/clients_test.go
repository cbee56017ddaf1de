package simulation

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/signals"
	"github.com/satay-go/satay/internal/starts"
)

// start is a request that a client sends, to any node, until it is acknowledged.
type start struct {
	starts.Request
	// result, if set, is what the run or its last successor must end with. Nobody cancels it or its descendants.
	result string
	// runID is the acknowledged run. refused says that the client has been told not to send the start again.
	runID   string
	refused bool
	// runs has the one that the store has put it in, and then each that it was passed on to.
	runs []*run
	// ownID is the id of the run that it would make.
	ownID string
	// message is set if it has an event. A hook's delivery has one, which is sent only if it joins a run.
	message *message
	byHook  bool
}

// startOf knows a delivery by its input, as that has no start key.
func (s *simulation) startOf(n *journal.NewRun) *start {
	return s.starts[slices.IndexFunc(s.starts, func(st *start) bool {
		return st.Key == n.StartKey || st.byHook && bytes.Equal(st.Input, n.Events[0].Value.Data)
	})]
}

func (s *simulation) planStart(r starts.Request) *start {
	r.Key = s.name("start")
	s.starts = append(s.starts, &start{Request: r})
	return s.starts[len(s.starts)-1]
}

// askToStart sends a start that has not been acknowledged, even if it is under way already.
func (s *simulation) askToStart() bool {
	open := slices.DeleteFunc(slices.Clone(s.starts), func(st *start) bool { return st.runID != "" || st.refused })
	if len(open) == 0 {
		return false
	}
	if st, n := pick(s, open...), pick(s, s.nodes...); st.byHook {
		n.deliver(st)
	} else {
		n.start(st)
	}
	return true
}

func (n *node) start(st *start) {
	request := n.name("request")
	n.later(n, func() {
		n.requests.Go(func() {
			run, _, err := n.Starts.Start(n.t.Context(), st.Request)
			n.arrive(request, func() { n.answerStart(st, run.ID, err) })
		})
	})
}

func (s *simulation) answerStart(st *start, runID string, err error) {
	if journal.Refused(err, journal.Unavailable) {
		return
	}
	// A lane may be full, and a delay does not go with a debounce or a batch.
	if journal.Refused(err, journal.Conflict) || journal.Refused(err, journal.Invalid) && st.Options.Delay > 0 {
		s.logf("%s is refused: %v", st.Key, err)
		st.refused = true
		return
	}
	require.NoError(s.t, err, st.Key)
	require.Contains(s.t, s.runs, runID, "%s is acknowledged and not stored", st.Key)
	require.True(s.t, slices.ContainsFunc(st.runs, func(r *run) bool { return r.first == s.runs[runID].first }),
		"%s is answered with %s, which it is not in", st.Key, runID)
	st.runID = runID
	s.logf("%s is acknowledged as %s", st.Key, runID)
}

// message is an event that a client has sent. Its payload is its index among those.
type message struct {
	journal.Message
	// to is nil if any run may take it.
	to       *run
	consumed bool
	// unsent says that it belongs to a start which is in no run yet.
	unsent bool
	// reply describes the event that ended its handler.
	reply string
}

func (n *node) sendEvent(to *run, eventType, key string) {
	m := &signals.Message{Type: eventType, Key: key, Payload: []byte(strconv.Itoa(len(n.messages)))}
	if to != nil {
		m.RunID = to.id
	}
	m.WantsReply = to != nil
	receipt, err := n.Signals.Send(m)
	if to != nil && n.successor(to).ended() {
		require.True(n.t, journal.Refused(err, journal.Conflict), "an event for the ended run %s: %v", to.id, err)
		return
	}
	require.NoError(n.t, err)
	n.logf("event %s is sent to %q: %s %q", m.Payload, m.RunID, eventType, key)
	n.messages = append(n.messages, &message{
		Message: journal.Message{Type: eventType, Key: key, ReceivedAt: n.clock.Now(), Ticket: receipt.Ticket}, to: to,
	})
}

func (n *node) sendAnyEvent() {
	var to *run
	if len(n.order) > 0 && n.chance(2) {
		to = pick(n.simulation, n.order...)
	}
	n.sendEvent(to, pick(n.simulation, "x", "x", "y"), pick(n.simulation, "", "", "k"))
}

// answerWait sends an event to a wait that nothing else would end.
func (s *simulation) answerWait() bool {
	for _, r := range s.order {
		waits := outstanding(r.events).waits
		maps.DeleteFunc(waits, func(item string, _ journal.Wait) bool { return r.parked[item] })
		if len(waits) > 0 {
			w := waits[pick(s, slices.Sorted(maps.Keys(waits))...)]
			s.nodes[0].sendEvent(r, pick(s, w.Types...), w.Key)
			return true
		}
	}
	return false
}

// gently is the reason of every graceful cancel by a client.
const gently = "gently"

func (n *node) cancelAnyRun() {
	if len(n.order) == 0 {
		return
	}
	r := pick(n.simulation, n.order...)
	if r.start.result != "" {
		return
	}
	cancel := journal.Cancel{Reason: gently, Graceful: true}
	if n.chance(4) {
		cancel = journal.Cancel{Reason: "by chance"}
	}
	n.cancel(r, cancel)
}

// cancelHungRun cancels a run whose code awaits a promise that nothing settles. The engine fails such a run only once
// it has nothing open, and a wait that has lost a race stays open.
func (s *simulation) cancelHungRun() bool {
	for _, r := range s.order {
		open, mayHang := outstanding(r.events), strings.Contains(s.sources[r.workflow], "new Promise(() => {})")
		if mayHang && len(open.waits) > 0 && len(open.children) == 0 {
			s.nodes[0].cancel(r, journal.Cancel{Reason: "it hangs"})
			return true
		}
	}
	return false
}

func (n *node) cancel(r *run, cancel journal.Cancel) {
	// The client hangs up, and so does not wait for the cancel to take effect once it is stored.
	ctx, hangUp := context.WithCancel(n.t.Context())
	hangUp()
	_, err := n.Signals.Cancel(ctx, r.id, cancel, false)
	require.NoError(n.t, err)
	n.logf("%s is cancelled %s", r.id, cancel.Reason)
	r.first.cancelled = true
}
