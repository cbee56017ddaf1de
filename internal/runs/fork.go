package runs

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
)

// Fork is a request to fork a run.
type Fork struct {
	SourceRunID string
	Cut         Cut
	// Input replaces the source's input unless it is nil.
	Input json.RawMessage
	// CodeVersion is "" for the newest.
	CodeVersion             string
	ReuseResults, ReuseKeys bool
	// Key, if any, makes a repeated request resolve to the same fork.
	Key  string
	Wait time.Duration
}

// Cut says where a fork leaves its source.
type Cut = machine.Cut

// Fork copies a terminal run up to a cut into a new run, and drives that on. It reports whether the fork is new.
func (e *Engine) Fork(ctx context.Context, f *Fork) (run journal.Run, created bool, err error) {
	limits := &e.opts.Machine.Limits
	err = cmp.Or(limits.CheckKey("the idempotency key", f.Key), limits.CheckValue("workflow_input", f.Input))
	if err != nil {
		return run, false, err
	}
	source, err := e.opts.Store.Run(ctx, f.SourceRunID)
	if err != nil {
		return run, false, err
	}
	var startKey, fingerprint string
	if f.Key != "" {
		// No start's key has a control character, so none can be mistaken for a fork's.
		startKey = "\x1f" + source.ID + "\x1f" + f.Key
		cut, _ := json.Marshal(f.Cut)
		settings := fmt.Sprintln(string(cut), f.CodeVersion, f.ReuseResults, f.ReuseKeys, f.Input == nil)
		fingerprint = machine.Fingerprint(&e.opts.Machine, settings, f.Input)
	}
	return e.createOnce(ctx, once{
		wait: f.Wait,
		find: func() (*journal.Run, error) {
			earlier, err := e.opts.Store.FindStarted(ctx, source.Workflow, startKey, "")
			if err != nil || earlier == nil {
				return nil, err
			}
			if earlier.Fingerprint != fingerprint {
				return nil, journal.Refuse(journal.Invalid, journal.KeyReusedError,
					"this key already made the fork %s, with other fields; use a new key", earlier.Run.ID)
			}
			return &earlier.Run, nil
		},
		open: func() (*journal.Opening, machine.Code, error) {
			opening, code, err := e.openFork(ctx, &source, f)
			if err == nil {
				opening.StartKey, opening.Fingerprint = startKey, fingerprint
			}
			return opening, code, err
		},
	})
}

func (e *Engine) openFork(ctx context.Context, run *journal.Run, f *Fork) (*journal.Opening, machine.Code, error) {
	if err := requireEnded(run); err != nil {
		return nil, machine.Code{}, err
	}
	source, err := e.source(ctx, run)
	if err != nil {
		return nil, machine.Code{}, err
	}
	plan := &machine.Fork{Input: f.Input, ReuseResults: f.ReuseResults, ReuseKeys: f.ReuseKeys}
	if plan.Keep, plan.Before, err = f.Cut.Find(source.Events); err != nil {
		return nil, machine.Code{}, err
	}
	return e.openPlan(ctx, plan, source, f.CodeVersion)
}

// openPlan names a planned fork, gives it its code, and opens it. codeVersion is "" for the newest.
func (e *Engine) openPlan(
	ctx context.Context, plan *machine.Fork, source *machine.Source, codeVersion string,
) (opening *journal.Opening, code machine.Code, err error) {
	if codeVersion == "" {
		// The store refuses a fork that was opened on an old version, but never sees one that the old version refused.
		if err := e.Refresh(ctx); err != nil {
			return nil, code, err
		}
		codeVersion, code, err = e.newest(ctx, source.Run.Workflow)
	} else {
		code.Program, err = e.opts.Catalog.Program(ctx, source.Run.Workflow, codeVersion)
	}
	if journal.Refused(err, journal.NotFound) {
		err = journal.Refuse(journal.Invalid, journal.UnknownWorkflowError,
			"workflow %s is deleted or has no such version; give a code_version from GET /v1/workflows/%[1]s/versions, "+
				"or the source's own, %s", source.Run.Workflow, source.Run.CodeVersion)
	}
	if err != nil {
		return nil, code, err
	}
	plan.Epoch, plan.CodeVersion, plan.Code = e.names.next(ctx), codeVersion, code
	opening, err = plan.Open(&e.opts.Machine, source, e.opts.Clock.Now())
	return opening, code, err
}

func requireEnded(run *journal.Run) error {
	if run.Status.Terminal() {
		return nil
	}
	return journal.Refuse(journal.Conflict, journal.RunNotEndedError,
		"run %s is still %s, and only a run that has ended can be forked or retried; cancel it or wait for its end",
		run.ID, run.Status)
}

func (e *Engine) source(ctx context.Context, run *journal.Run) (source *machine.Source, err error) {
	source = &machine.Source{Run: *run}
	// The twins come first: if the run is deleted between the two reads, it is the second that says so.
	if run.ForkedFrom != "" {
		if source.Twins, err = e.opts.Store.Twins(ctx, run.ID); err != nil {
			return nil, err
		}
	}
	if source.Events, err = e.opts.Store.Journal(ctx, run.ID); err != nil {
		return nil, err
	}
	return source, requireEngine(source.Events)
}
