package runs

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
)

// Start is a request to start a run.
type Start struct {
	Workflow string
	Input    json.RawMessage
	// Key and RunID each make a repeated request resolve to the same run.
	Key, RunID   string
	EffectSafety journal.EffectSafety
	Labels       map[string]string
	// Stubs stand in for the handlers of some tasks. They need the manual clock.
	Stubs map[string][]Stub
	// Traceparent and Tracestate are the W3C trace context that the run's attempts belong to, or "".
	Traceparent, Tracestate string
	// Wait is how long to hold the answer for the run's end.
	Wait time.Duration
}

// Stub is one attempt's outcome.
type Stub = machine.Stub

// Start starts a run, or finds the one that the same key or id started. It reports whether the run is new.
func (e *Engine) Start(ctx context.Context, s Start) (run journal.Run, created bool, err error) {
	if err := e.checkStart(&s); err != nil {
		return run, false, err
	}
	keyed, fingerprint := s.Key != "" || s.RunID != "", ""
	if keyed {
		fingerprint = machine.Fingerprint(&e.opts.Machine, s.Workflow, s.Input)
	}
	return e.CreateOnce(ctx, Once{
		Wait: s.Wait,
		Find: func() (*journal.Run, error) { return e.findStart(ctx, &s, fingerprint) },
		Open: func() (*journal.Opening, machine.Code, error) {
			codeVersion, code, err := e.Newest(ctx, s.Workflow)
			if err != nil {
				return nil, code, err
			}
			var epoch journal.Epoch
			if s.RunID != "" {
				epoch = e.names.chosen(s.RunID)
			} else {
				epoch = e.names.next(ctx)
			}
			opening, err := machine.Open(&e.opts.Machine, &machine.Start{
				Workflow: s.Workflow, Input: s.Input, EffectSafety: cmp.Or(s.EffectSafety, e.opts.EffectSafety),
				Keyed: keyed, Labels: s.Labels, Stubs: s.Stubs, Traceparent: s.Traceparent, Tracestate: s.Tracestate,
			}, codeVersion, epoch, e.opts.Clock.Now())
			if err == nil {
				opening.StartKey, opening.Fingerprint = s.Key, fingerprint
			}
			return opening, code, err
		},
	})
}

func (e *Engine) checkStart(s *Start) error {
	limits := &e.opts.Machine.Limits
	var badID error
	if s.RunID != "" {
		badID = journal.CheckRunID(s.RunID)
	}
	return cmp.Or(
		journal.CheckName("workflow", s.Workflow), badID, limits.CheckKey("the idempotency key", s.Key),
		limits.CheckValue("input", s.Input), limits.CheckLabels(s.Labels), e.checkStubs(s.Stubs),
	)
}

func (e *Engine) checkStubs(stubs map[string][]Stub) error {
	if len(stubs) > 0 && !e.opts.Clock.IsManual() {
		return journal.Refuse(journal.Conflict, journal.RealClockError,
			"stubs are for tests; start the service with --clock manual to use them")
	}
	for task, outcomes := range stubs {
		err := journal.CheckName("a task's name in stubs", task)
		if err == nil && len(outcomes) == 0 {
			err = journal.Refuse(journal.Invalid, journal.ValidationError, "stubs.%s needs at least one outcome", task)
		}
		for _, stub := range outcomes {
			err = cmp.Or(err, e.opts.Machine.Limits.CheckValue("a stub's result", stub.Result))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) findStart(ctx context.Context, s *Start, fingerprint string) (*journal.Run, error) {
	earlier, err := e.opts.Store.FindStarted(ctx, s.Workflow, s.Key, s.RunID)
	switch {
	case err != nil || earlier == nil:
		return nil, err
	case earlier.Fingerprint != fingerprint:
		return nil, journal.Refuse(journal.Invalid, journal.KeyReusedError,
			"this key or run_id already started run %s, with another input or workflow; "+
				"send the same request to get that run, or use a new key", earlier.Run.ID)
	case s.RunID != "" && s.RunID != earlier.Run.ID, s.Key != "" && s.Key != earlier.StartKey:
		return nil, journal.Refuse(journal.Invalid, journal.KeyReusedError,
			"run %s was started with only one of this key and this run_id; send that one alone, or make both new",
			earlier.Run.ID)
	}
	return &earlier.Run, nil
}

// Newest gives the version with which a new run of the workflow starts.
func (e *Engine) Newest(ctx context.Context, workflow string) (string, machine.Code, error) {
	codeVersion, ok := e.opts.Catalog.Newest(workflow)
	if !ok { // Another node may have just added it.
		if err := e.Refresh(ctx); err != nil {
			return "", machine.Code{}, err
		}
		codeVersion, ok = e.opts.Catalog.Newest(workflow)
	}
	if !ok {
		return "", machine.Code{}, journal.Refuse(journal.NotFound, journal.UnknownWorkflowError,
			"there is no workflow of that name; GET /v1/workflows lists them, and PUT /v1/workflows/{name} adds one")
	}
	program, err := e.opts.Catalog.Program(ctx, workflow, codeVersion)
	return codeVersion, machine.Code{Program: program}, err
}
