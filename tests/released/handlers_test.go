package released

import (
	"encoding/json"
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/satay-go/satay/tests/harness"
)

// handlers serve every task, and answer with the call's input. Members of that input ask for other behaviour. Stored
// runs depend on all of it, so add to it but change nothing.
type handlers struct {
	*harness.Handler

	// down fails the calls that have "outage".
	down atomic.Bool
	// held and late keep back the answers to the calls that have "hold" and "late".
	held, late *harness.Gate
}

func newHandlers(t *testing.T) *handlers {
	h := &handlers{held: harness.NewGate(), late: harness.NewGate()}
	h.Handler = harness.NewHandler(t, h.serve)
	return h
}

func (h *handlers) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // A Handler holds it in memory.
	var asks struct{ Outage, Decline, Hold, Late bool }
	_ = json.Unmarshal(body, &asks) // An input that is no object asks for nothing.
	reply := harness.OK(string(body), `Satay-Usage: {"input_tokens":3}`)
	switch {
	case r.Header.Get("Satay-Callback-Url") != "":
		reply = harness.Reply(http.StatusAccepted, "")
	case asks.Outage && h.down.Load():
		reply = harness.Fail("Outage", "the bank is down")
	case asks.Decline:
		reply = harness.Fail("Declined", "no funds")
	case asks.Hold:
		reply = h.held.Then(reply)
	case asks.Late:
		reply = h.late.Then(reply)
	}
	reply(w, r)
}

// call is a request that a handler got.
type call struct {
	RunID    string `json:"run_id"`
	Workflow string `json:"workflow"`
	Identity string `json:"identity"`
	Key      string `json:"key"`
	Body     string `json:"body"`
}

func (h *handlers) calls() []call {
	var calls []call
	for _, r := range h.Requests() {
		calls = append(calls, call{r.RunID(), r.Header.Get("Satay-Workflow"), r.Identity(), r.Key(), r.Body})
	}
	return calls
}
