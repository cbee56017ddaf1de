package simulation

import (
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/starts"
	"github.com/satay-go/satay/internal/telemetry"
)

// Deliveries come to the desks by a hook. They begin where its signature has been verified, which touches no state.

const hookName = "door"

func (s *simulation) planDelivery() {
	input, _ := s.drawJob()
	st := s.planStart(starts.Request{Workflow: pick(s, desks...), Input: []byte(input)})
	st.byHook, st.message = true, &message{
		Message: journal.Message{Type: catalog.HookEvent(hookName), Payload: journal.JSON(st.Input)}, unsent: true,
	}
	s.messages = append(s.messages, st.message)
}

func (n *node) deliver(st *start) {
	request := n.name("request")
	n.later(n, func() {
		stored := len(st.runs) > 0
		n.requests.Go(func() {
			done, err := n.Starts.Deliver(n.t.Context(), &starts.Delivery{
				Hook: hookName, Workflow: st.Workflow, ID: st.Key, Input: st.Input,
			})
			n.arrive(request, func() {
				n.answerStart(st, done.RunID, err)
				require.False(n.t, st.refused, "the delivery %s is refused", st.Key)
				if err == nil && stored {
					require.Equal(n.t, telemetry.DeliveryRepeated, done.Outcome, "the outcome of %s", st.Key)
					n.note(hookRepeated)
				}
			})
		})
	})
}

// deliverAgain repeats a delivery that has been acknowledged, as providers do.
func (n *node) deliverAgain() {
	done := slices.DeleteFunc(slices.Clone(n.starts), func(st *start) bool { return !st.byHook || st.runID == "" })
	if len(done) > 0 {
		n.deliver(pick(n.simulation, done...))
	}
}

func (s *simulation) noteDelivery(joined bool) {
	if s.note(hookDelivered); joined {
		s.note(hookJoined)
	}
}
