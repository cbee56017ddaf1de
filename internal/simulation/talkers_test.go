package simulation

import (
	"fmt"
	"strconv"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/starts"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/tests/workflowgen"
)

// talkers answer events with a handler, and continue as new once. They use the ledger's task.
func talkers(s *simulation) {
	s.defineWorkflow("talker", workflowgen.Module(`
		ctx.onEvent("y", async (n) => {
			ctx.setState(n);
			ctx.emit("sum", await tasks.add(n));
			return [n, `+oldCode+`];
		});
		await sleep(6);
		if (!input) continueAsNew(true);`))
	s.planStart(starts.Request{Workflow: "talker"})
}

func (n *node) askTalker() {
	if r := n.anyRun(func(r *run) bool { return r.workflow == "talker" }); r != nil {
		n.sendEvent(r, "y", "")
	}
}

// checkHandlers expects one handler at a time, which tells all once, and replies as the run's present code does.
func checkHandlers(s *simulation, st *step) {
	r := st.run
	if r.workflow != "talker" {
		return
	}
	for _, e := range st.Events {
		switch b := e.Body.(type) {
		case journal.ExternalEventReceived:
			require.Nil(s.t, r.handling, "%s has two handlers under way", r.id)
			index := s.indexOfMessage(e.Value.Data)
			r.handling = &handling{index: index, message: s.messages[index]}
		case journal.WorkflowStateSet:
			if !b.Inherited {
				r.handling.told = append(r.handling.told, string(e.Value.Data))
			}
		case journal.WorkflowEmitted:
			r.handling.told = append(r.handling.told, string(e.Value.Data))
		case journal.EventHandled:
			h, code := r.handling, oldCode
			require.NotNil(s.t, h, "%s replies to nothing", r.id)
			if s.isNewCode[r.codeVersion] {
				code = newCode
			}
			if b.Error == nil {
				require.Equal(s.t, fmt.Sprintf("[%d,%s]", h.index, code), string(e.Value.Data), "a reply of %s", r.id)
				require.Equal(s.t, []string{strconv.Itoa(h.index), strconv.Itoa(h.index + 1)}, h.told, "the notes of %s", r.id)
			} else {
				require.True(s.t, r.cancelRequested(int(e.Seq)), "a handler of %s fails: %v", r.id, b.Error)
			}
			h.message.reply, r.handling = s.describe(&e), nil
			s.note(eventHandled)
		case journal.WorkflowCompleted:
			require.Nil(s.t, r.handling, "%s ends with a handler under way", r.id)
		}
	}
}

// handling is an event whose handler is under way, with the states and values that this has told.
type handling struct {
	index   int
	message *message
	told    []string
}

// checkReplies expects each sender to find the reply that the journal has for it.
func checkReplies(s *simulation) {
	for i, m := range s.messages {
		if m.Ticket == "" {
			continue
		}
		fate, err := s.nodes[0].store.Fate(s.t.Context(), m.Ticket, s.now)
		require.NoError(s.t, err)
		require.Equal(s.t, !m.consumed, fate.Stage == store.StageUnread, "whether event %d is unread", i)
		require.Equal(s.t, m.reply != "", fate.Handled != nil, "whether event %d has a reply", i)
		if fate.Handled != nil {
			require.Equal(s.t, m.reply, s.describe(fate.Handled), "the reply to event %d", i)
		}
	}
}
