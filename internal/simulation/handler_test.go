package simulation

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/runs"
	"github.com/satay-go/satay/internal/store"
)

// handler stands for every task's handler, and the network on the way to it.
type handler struct{ *node }

func (h handler) Send(ctx context.Context, r *runs.Request) journal.Outcome {
	attempt := *r.Attempt // The driver takes the body away once Send has returned.
	request, replies := *r, make(chan journal.Outcome, 1)
	request.Attempt = &attempt
	h.arrive(fmt.Sprint("send ", r.RunID, " ", r.Call, " ", r.Number), func() { h.receive(&request, replies) })
	select {
	case outcome := <-replies:
		return outcome
	case <-ctx.Done():
		return journal.Outcome{}
	}
}

func (h handler) receive(r *runs.Request, replies chan<- journal.Outcome) {
	id := attemptID{callID{r.RunID, r.Call}, r.Number}
	h.logf("%s sends %v with the key %s: %s", h.id, id, r.IdempotencyKey, r.Body)
	h.checkRequest(id, r)
	a := h.attempts[id]
	h.later(nil, func() {
		a.outcome = h.handle(h.calls[id.callID], r)
		h.logf("the handler answers %v: %s %v", id, a.outcome.Result, a.outcome.Error)
		reply := a.outcome
		if r.Task.Mode == catalog.ModeCallback && !h.chance(5) {
			reply = &journal.Outcome{Accepted: true, Status: 202}
			h.callBackLater(r, a.outcome)
		}
		h.later(h.node, func() {
			if !a.lease.Held() {
				h.note(handlerReplyLate)
				a.nodeWasDeaf = reply.Error != nil && reply.Status == 0
			}
			replies <- *reply
		})
	})
}

// handle applies an effect once for each key. It never fails a call of add more often than that may be retried.
func (s *simulation) handle(call *call, r *runs.Request) *journal.Outcome {
	adds := r.Task.Name == "add"
	mayFail := !adds || call.setbacks < r.Task.Retries
	if mayFail && (s.chance(5) || r.Task.Name == "pay" && s.chance(3) || s.now.Before(s.downUntil)) {
		call.setbacks++
		return &journal.Outcome{Error: journal.Errorf("Declined", "no to attempt %d", r.Number), Status: 500}
	}
	if s.results[r.IdempotencyKey] == nil {
		*call.effects++
		result := len(s.results)
		if adds {
			n, err := strconv.Atoi(string(r.Body))
			require.NoError(s.t, err)
			result = n + 1
		}
		s.results[r.IdempotencyKey] = []byte(strconv.Itoa(result))
	}
	require.Equal(s.t, 1, *call.effects, "%s must have one effect, under a key of its own", r.Call)
	if mayFail && s.inject(handlerReplyLost, 8) {
		call.setbacks++
		return &journal.Outcome{Error: journal.Errorf("NoReply", "no reply to attempt %d", r.Number)}
	}
	return &journal.Outcome{Result: s.results[r.IdempotencyKey], Status: 200}
}

// callBackLater has the handler send some heartbeats and then its outcome, perhaps before its 202 has arrived.
func (s *simulation) callBackLater(r *runs.Request, outcome *journal.Outcome) {
	s.laterOnAnyNode(func(n *node) {
		c := journal.Callback{
			Identity: r.Call, Nonce: r.Nonce, Attempt: r.Number, Result: outcome.Result, Error: outcome.Error,
		}
		switch {
		case !s.chance(3):
			c = journal.Callback{Identity: r.Call, Nonce: r.Nonce, Heartbeat: true}
			s.callBackLater(r, outcome)
		case s.inject(callbackLost, 4):
			return
		case s.inject(callbackRepeated, 4):
			s.callBackLater(r, outcome)
		}
		if _, err := n.Signals.Post(r.RunID, c); !errors.Is(err, store.ErrCallEnded) {
			require.NoError(s.t, err)
		}
	})
}
