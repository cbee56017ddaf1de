package runs

import (
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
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

// loadSuspicion takes a run's counts from the store. A strike that this process has outlived is no crash, but it is
// still stored if the reply to its commit was lost, or if it could not be taken back.
func (r *run) loadSuspicion(state *store.State) {
	r.crashes, r.strikes = state.Crashes, state.Strikes
	if r.cleared {
		r.crashes, r.strikes = 0, 0
	} else if r.strikes > 0 && r.strikes == r.ownStrike {
		r.strikes--
	}
}

// stepAsSuspect takes the inputs one at a time, and commits each before the run's code sees it.
func (d *Driver) stepAsSuspect(r *run, inputs []input) error {
	if r.strikes >= strikesToConvict {
		now := d.opts.Clock.Now()
		ready := r.machine.Step(now, machine.Fail{Err: journal.Errorf(journal.LimitExceededError,
			"the service died %d times in a row while running this workflow's code, so the run was given up; "+
				"look for code that needs more memory than the machine has", strikesToConvict)})
		return d.commit(r, &ready, nil, nil, now)
	}
	err := d.try(r)
	for ; err == nil && r.machine != nil && len(inputs) > 0; inputs = inputs[1:] {
		if !r.suspect() {
			return d.decide(r, inputs, false)
		}
		if err = d.decide(r, inputs[:1], true); err == nil {
			err = d.try(r)
		}
	}
	return err
}

// try lets a suspect's code catch up with its journal.
func (d *Driver) try(r *run) error {
	if r.machine == nil || !r.machine.Behind() {
		return nil
	}
	d.trial <- struct{}{}
	defer func() { <-d.trial }()
	r.strikes++
	r.ownStrike = r.strikes
	nothing := r.machine.Step(d.opts.Clock.Now())
	strike := d.storeStep(r, &nothing, d.opts.Clock.Now())
	if err := d.persist(r, strike); err != nil {
		return err
	}
	d.opts.Log.Warn("running a suspect run", "run_id", r.id, "crashes", r.crashes, "trial", r.strikes)
	err := machine.Guarded(func() error {
		now := d.opts.Clock.Now()
		ready := r.machine.Step(now, machine.Advance{})
		return d.commit(r, &ready, nil, nil, now)
	})
	if err != nil && !r.cleared {
		// The process has survived, so the strike is taken back. If that fails too, loadSuspicion leaves it out.
		r.strikes--
		_ = d.persist(r, strike)
	}
	return err
}
