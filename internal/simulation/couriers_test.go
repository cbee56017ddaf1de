package simulation

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/starts"
	"github.com/satay-go/satay/tests/workflowgen"
)

// couriers send events to the rivals, one of which may not have started or may have ended, and then fail. So does their
// failure handler, of which only one runs at a time.
func couriers(s *simulation) {
	s.defineTask("post", func(*catalog.Task) {})
	s.putWorkflow("mourner", workflowgen.Module(`await sleep(1); throw new Error("nor this");`),
		flow.Workflow{OnFailure: "mourner", Limits: flow.Limits{Concurrency: 1}})
	s.putWorkflow("courier", workflowgen.Module(`
		await ctx.sendEvent("x", {payload: ctx.runId + " to any"});
		await tasks.post(1);
		await ctx.sendEvent("x", {payload: ctx.runId + " to one", runId: "named"});
		throw new Error("no");`), flow.Workflow{OnFailure: "mourner"})
	for range 2 {
		s.planStart(starts.Request{Workflow: "courier"})
	}
}

// recordSends takes the events that a step sends from its journal, so that the other checks expect each exactly once.
func recordSends(s *simulation, st *step) {
	for _, e := range st.Events {
		b, ok := e.Body.(journal.EventSent)
		if !ok || b.Refused {
			continue
		}
		to := s.runs[b.RunID]
		require.True(s.t, b.RunID == "" || to != nil && !s.successor(to).ended(), "%s sends to no live run", st.RunID)
		s.messages = append(s.messages, &message{
			Message: journal.Message{Type: b.EventType, Key: b.Key, ReceivedAt: e.Time, Payload: e.Value}, to: to,
		})
	}
}

// indexOfMessage finds a message by its payload: a client's is its index, and a courier's is unlike any other.
func (s *simulation) indexOfMessage(payload []byte) int {
	index, err := strconv.Atoi(string(payload))
	if err != nil {
		index = slices.IndexFunc(s.messages, func(m *message) bool { return bytes.Equal(m.Payload.Data, payload) })
	}
	require.NotEqual(s.t, -1, index, "nobody sent %s", payload)
	return index
}

// handlerRunID is the run that a run's last event says was started for its failure, or "".
func (r *run) handlerRunID() string {
	failed, _ := r.last().Body.(journal.WorkflowFailed)
	cancelled, _ := r.last().Body.(journal.WorkflowCancelled)
	return failed.HandlerRunID + cancelled.HandlerRunID
}

func checkFailureHandler(s *simulation, st *step) {
	r := st.run
	wanted := r.workflow == "courier" && r.ended() && r.last().Failure() != nil
	require.Equal(s.t, wanted, r.handlerRunID() != "", "whether %s has a failure handler", r.id)
	if wanted {
		require.Contains(s.t, s.runs, r.handlerRunID(), "the failure handler of %s is not in its commit", r.id)
		require.Equal(s.t, r.id, s.runs[r.handlerRunID()].created.HandlesFailureOf)
	}
}
