package runs

import (
	"context"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/webhook"
)

// request is an attempt that is open, or whose outcome is not committed yet. It holds a slot of its task.
type request struct {
	task    string
	attempt int
	cancel  context.CancelFunc
}

// outcome is the input that ends a request.
type outcome struct {
	journal.Outcome
	call    string
	attempt int
	// lost says that there is no outcome, because the lease ran out before the request was sent or answered.
	lost bool
}

func (r *run) alive(call string, attempt int) bool {
	open := r.requests[call]
	return open != nil && open.attempt == attempt
}

// accountedFor reports whether an attempt is open or has its outcome. Any other that the journal has in flight is lost.
func (r *run) accountedFor(call string, attempt int) bool {
	return r.alive(call, attempt) || slices.ContainsFunc(r.answers, func(in input) bool {
		return in.outcome.call == call && in.outcome.attempt == attempt
	})
}

// sendAll starts the requests of a committed step. Each takes over its slot.
func (e *Engine) sendAll(r *run, run *journal.Run, attempts []machine.Attempt) {
	for i := range attempts {
		a, slot := &attempts[i], r.world.slots[i]
		if old := r.requests[a.Call]; old != nil {
			e.closeRequest(r, a.Call, old.attempt)
		}
		ctx, cancel := context.WithCancel(e.alive)
		r.requests[a.Call] = &request{task: slot.name, attempt: a.Number, cancel: cancel}
		workflow, lease := run.Workflow, r.basis.lease
		e.goroutines.Go(func() {
			ended := &outcome{call: a.Call, attempt: a.Number, lost: !lease.Held()}
			if !ended.lost {
				ended.Outcome = e.send(ctx, r.id, workflow, a, slot)
				// A node that was frozen or cut off cannot tell a handler's silence from its own.
				ended.lost = ended.Error != nil && ended.Status == 0 && !lease.Held()
				e.holdForEchoes(ctx, ended.Echoed)
			}
			if ctx.Err() != nil {
				return // The run has ended or the service is stopping. Neither is a failure of the call.
			}
			if idle, _ := e.post(r.id, input{outcome: ended}); idle != nil {
				e.drive(idle)
			}
		})
	}
	r.world.slots = nil
}

func (e *Engine) send(ctx context.Context, runID, workflow string, a *machine.Attempt, s slot) journal.Outcome {
	switch {
	case a.Stub != nil:
		return *a.Stub
	case s.task == nil:
		return journal.Outcome{Error: journal.Errorf(journal.UnknownTaskError,
			"there is no task %s; register it with PUT /v1/tasks/{name}, then retry the run", s.name)}
	}
	var callbackURL string
	if s.task.Mode == catalog.ModeCallback {
		callbackURL = e.callbackURL(runID, a.Nonce, a.Call)
	}
	return e.opts.Sender.Send(ctx, &webhook.Request{
		URL: s.task.URL, Headers: s.task.Headers, Timeout: time.Duration(s.task.Timeout * float64(time.Second)),
		Body: a.Body, Echoes: a.Echoes,
		IdempotencyKey: a.IdempotencyKey, RunID: runID, Workflow: workflow, Identity: a.Identity,
		Attempt: a.Number, CallbackURL: callbackURL, Traceparent: a.Traceparent, Tracestate: a.Tracestate,
		Method: s.task.Method, Encoding: s.task.Encoding, UsagePath: s.task.UsagePath, SigningSecret: s.task.SigningSecret,
	})
}

// closeRequest forgets an attempt, stops it if it is still open, and frees its slot.
func (e *Engine) closeRequest(r *run, call string, attempt int) {
	if open := r.requests[call]; r.alive(call, attempt) {
		delete(r.requests, call)
		open.cancel()
		e.opts.Gate.Release(open.task)
	}
}

func (e *Engine) dropRequests(r *run) {
	for call, open := range r.requests {
		e.closeRequest(r, call, open.attempt)
	}
}
