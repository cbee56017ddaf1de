package recovery

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/runs"
	"github.com/satay-go/satay/internal/signals"
	"github.com/satay-go/satay/internal/starts"
)

// Service takes the requests to fork, retry, upgrade and check, and all bulk requests. It is safe for concurrent use.
type Service struct {
	*Sources
	Starts  *starts.Service
	Signals *signals.Service
	Clock   *clock.Clock
}

// ForkRequest is a request to fork a run.
type ForkRequest struct {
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

// Fork copies a terminal run up to a cut into a new run, and drives that on. It reports whether the fork is new.
func (s *Service) Fork(ctx context.Context, f *ForkRequest) (run journal.Run, created bool, err error) {
	source, err := s.forkSource(ctx, f)
	if err != nil {
		return run, false, err
	}
	var startKey, fingerprint string
	if f.Key != "" {
		// No start's key has a control character, so none can be mistaken for a fork's.
		startKey = "\x1f" + source.ID + "\x1f" + f.Key
		cut, _ := json.Marshal(f.Cut)
		settings := fmt.Sprintln(string(cut), f.CodeVersion, f.ReuseResults, f.ReuseKeys, f.Input == nil)
		fingerprint = s.Machine.Values.Fingerprint(settings, f.Input)
	}
	return s.Starts.CreateOnce(ctx, starts.Once{
		Wait: f.Wait,
		Find: func() (*journal.Run, error) {
			earlier, err := s.Store.FindStarted(ctx, source.Workflow, startKey, "")
			if err != nil || earlier == nil {
				return nil, err
			}
			if earlier.Fingerprint != fingerprint {
				return nil, journal.Refuse(journal.Invalid, journal.KeyReusedError,
					"this key already made the fork %s, with other fields; use a new key", earlier.Run.ID)
			}
			return &earlier.Run, nil
		},
		Make: func() (*journal.NewRun, machine.Code, error) {
			draft, err := s.draftFork(ctx, &source, f, s.Starts.Names.Next(ctx))
			if err != nil {
				return nil, machine.Code{}, err
			}
			draft.NewRun.StartKey, draft.NewRun.Fingerprint = startKey, fingerprint
			return draft.NewRun, draft.Code, nil
		},
	})
}

// dryRun names a draft that will not be stored.
var dryRun = journal.Epoch{RunID: "dry-run"}

// PlanFork says what Fork would do, and stores nothing. It also returns the source.
func (s *Service) PlanFork(ctx context.Context, f *ForkRequest) (journal.Run, *Plan, error) {
	source, err := s.forkSource(ctx, f)
	if err != nil {
		return source, nil, err
	}
	var plan *Plan
	err = machine.Guarded(func() (err error) {
		plan, err = s.planFork(ctx, &source, f)
		return err
	})
	return source, plan, err
}

func (s *Service) planFork(ctx context.Context, source *journal.Run, f *ForkRequest) (*Plan, error) {
	draft, err := s.draftFork(ctx, source, f, dryRun)
	if err != nil {
		return nil, err
	}
	review := s.review(draft, true)
	for todo := review.Children; len(todo) > 0; todo = todo[1:] {
		child, err := s.reviewForkedChild(ctx, todo[0].RunID, f)
		if journal.Refused(err, journal.NotFound) || journal.Refused(err, journal.Invalid) {
			continue
		} else if err != nil {
			return nil, err
		}
		review.include(child)
		todo = append(todo, child.Children...)
	}
	return &review.Plan, nil
}

// reviewForkedChild looks at a child that a fork would start over.
func (s *Service) reviewForkedChild(ctx context.Context, runID string, f *ForkRequest) (*Review, error) {
	run, err := s.Store.Run(ctx, runID)
	if err != nil {
		return nil, err
	}
	source, err := s.source(ctx, &run)
	if err != nil {
		return nil, err
	}
	fork := &Fork{Keep: 1, Epoch: dryRun, Parent: &journal.Parent{}, ReuseResults: f.ReuseResults, ReuseKeys: f.ReuseKeys}
	draft, err := s.draft(ctx, fork, source, "")
	if err != nil {
		return nil, err
	}
	return s.review(draft, true), nil
}

func (s *Service) review(draft *Draft, thorough bool) *Review {
	return draft.Review(trialEnv{runs.Definitions{Catalog: s.Catalog}}, s.Clock.Now(), thorough)
}

// trialEnv answers a machine whose step is thrown away. It has the real definitions, and room for every attempt.
type trialEnv struct{ runs.Definitions }

func (trialEnv) Admit(journal.Lane, bool) machine.Slot        { return machine.LocalSlot }
func (trialEnv) Placed(string) flow.Placement                 { return flow.Placement{} }
func (trialEnv) Busy(string) string                           { return "" }
func (trialEnv) Undeliverable(string) *journal.Error          { return nil }
func (trialEnv) NameRun(string, uint64, string) journal.Epoch { return journal.Epoch{RunID: "trial"} }

func (r *Review) include(child *Review) {
	r.WouldSend, r.MaySend = append(r.WouldSend, child.WouldSend...), append(r.MaySend, child.MaySend...)
}

func (s *Service) forkSource(ctx context.Context, f *ForkRequest) (journal.Run, error) {
	limits := &s.Machine.Limits
	err := cmp.Or(limits.CheckKey("the idempotency key", f.Key), limits.CheckValue("workflow_input", f.Input))
	if err != nil {
		return journal.Run{}, err
	}
	return s.Store.Run(ctx, f.SourceRunID)
}

func (s *Service) draftFork(ctx context.Context, run *journal.Run, f *ForkRequest, name journal.Epoch) (*Draft, error) {
	if err := requireEnded(run); err != nil {
		return nil, err
	}
	source, err := s.source(ctx, run)
	if err != nil {
		return nil, err
	}
	fork := &Fork{Epoch: name, Input: f.Input, ReuseResults: f.ReuseResults, ReuseKeys: f.ReuseKeys}
	if fork.Keep, fork.Before, err = f.Cut.Find(source.Events); err != nil {
		return nil, err
	}
	return s.draft(ctx, fork, source, f.CodeVersion)
}

// draft gives a fork its code, and drafts it. codeVersion is "" for the newest.
func (s *Service) draft(ctx context.Context, fork *Fork, source *Source, codeVersion string) (*Draft, error) {
	var err error
	if meansNewest(codeVersion) {
		// This node may not know the newest version yet. The store would catch a fork that was made on an older one, but
		// not a request that the older one had refused.
		if err := s.Starts.Cluster.Refresh(ctx); err != nil {
			return nil, err
		}
	}
	if fork.CodeVersion, fork.Code, err = s.code(ctx, &source.Run, codeVersion); err != nil {
		return nil, err
	}
	draft, err := fork.Draft(s.Machine, source, s.Clock.Now())
	if err == nil && fork.Parent == nil {
		err = s.applySettings(draft)
	}
	return draft, err
}

// applySettings puts a fork in its source's lane, or in that of its own input, and gives it all of its deadline.
func (s *Service) applySettings(d *Draft) error {
	created, settings := journal.Created(d.NewRun.Events), *s.Catalog.Settings(d.NewRun.Run.Workflow)
	options := machine.StartOptions{StartAt: created.StartAt, Deadline: created.Deadline}
	if d.Input == nil || settings.Lane == "" {
		// A run from before its workflow had a lane may lack the member, which must not keep it from being retried.
		if options.Lane = created.Lane; created.Lane == "" && s.Machine.ApplySettings(d.NewRun, &settings, &options) != nil {
			settings.Lane = ""
		}
	}
	return s.Machine.ApplySettings(d.NewRun, &settings, &options)
}

func requireEnded(run *journal.Run) error {
	if run.Status.Terminal() {
		return nil
	}
	return journal.Refuse(journal.Conflict, journal.RunNotEndedError,
		"run %s is still %s, and only a run that has ended can be forked or retried; cancel it or wait for its end",
		run.ID, run.Status)
}
