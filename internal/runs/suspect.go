package runs

import (
	"slices"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

// A run whose code kills the process would do so again at every start. So after a few crashes in which a run made no
// progress, its code runs only on trial: alone among the suspects, behind a strike that is stored first and cleared
// afterwards. A crash that has another cause would have to land in that short window every time to convict it.
const (
	crashesToSuspect = 2
	strikesToConvict = 5
)

func (r *run) suspect() bool { return r.crashes >= crashesToSuspect }

// stepAsSuspect takes the inputs one at a time, and commits each before the run's code sees it.
func (e *Engine) stepAsSuspect(r *run, inputs []input) error {
	if i := slices.IndexFunc(inputs, input.cancels); i >= 0 {
		return e.decide(r, inputs[i:i+1], false)
	}
	if r.strikes >= strikesToConvict {
		now := e.opts.Clock.Now()
		r.machine.Fail(journal.Errorf(journal.LimitExceededError,
			"the service died %d times in a row while running this workflow's code, so the run was given up; "+
				"look for code that needs more memory than the machine has", strikesToConvict), now)
		step := r.machine.Flush()
		return e.commit(r, &step, nil, nil, now)
	}
	err := e.try(r)
	for ; err == nil && r.machine != nil && len(inputs) > 0; inputs = inputs[1:] {
		if !r.suspect() {
			return e.decide(r, inputs, false)
		}
		if err = e.decide(r, inputs[:1], true); err == nil {
			err = e.try(r)
		}
	}
	return err
}

// try lets a suspect's code catch up with its journal.
func (e *Engine) try(r *run) error {
	if r.machine == nil || !r.machine.Behind() {
		return nil
	}
	e.trial.Lock()
	defer e.trial.Unlock()
	r.strikes++
	step := r.machine.Flush()
	if err := e.persist(r, &step.Change, nil, e.opts.Clock.Now()); err != nil {
		return err
	}
	e.opts.Log.Warn("running a suspect run", "run_id", r.id, "crashes", r.crashes, "trial", r.strikes)
	now, seq := e.opts.Clock.Now(), r.machine.Seq()
	err := Guarded(func() error {
		r.machine.Advance(now)
		step = r.machine.Flush()
		return e.commit(r, &step, nil, nil, now)
	})
	if err != nil && !r.cleared {
		// The process has survived, so the strike is taken back. If that fails too, the count is only one too high.
		_ = e.opts.Store.Commit(&store.Step{
			Change: journal.Change{RunID: r.id, Owned: true}, Version: r.version, Revision: r.basis.revision, LastSeq: seq,
			Crashes: r.crashes, Strikes: r.strikes - 1, Now: now,
		})
	}
	return err
}
