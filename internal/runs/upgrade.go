package runs

import (
	"errors"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/store"
)

// ErrNotHere says that this node took no step of a run: it is another node's, has ended, is gone or has just changed.
var ErrNotHere = errors.New("the run's next step is not this node's to take")

// upgradeInput is an upgrade whose sender waits for the answer.
type upgradeInput struct {
	codeVersion string
	done        chan error
}

func (*upgradeInput) isInput() {}

// Upgrade moves a run to other code in a step of its own, so that nothing comes between the comparison and the move.
// It returns a refusal, or ErrNotHere, after which the signal journal.Upgrade does the same on whichever node.
func (d *Driver) Upgrade(runID, codeVersion string) error {
	in := &upgradeInput{codeVersion, make(chan error, 1)}
	r, ok := d.post(runID, letter{input: in})
	if !ok {
		return journal.Stopping()
	}
	if r != nil {
		d.driveOnce(r)
	}
	return <-in.done
}

func (d *Driver) upgradeNow(r *run, in *upgradeInput) error {
	r.forget() // The comparison needs the whole journal, which a machine has only until its first step.
	defer r.forget()
	r.fence = stepFence{d.opts.Cluster.Revision(), d.opts.Store.Lease()}
	err := machine.Guarded(func() error {
		if err := d.ensureMachine(r, nil); err != nil {
			return err
		} else if r.machine == nil {
			return ErrNotHere
		}
		now := d.opts.Clock.Now()
		ready, err := d.decideUpgrade(r, in.codeVersion, now)
		if err != nil || ready.Empty() {
			return err
		}
		return d.commitChange(r, &ready, nil, nil, now)
	})
	if errors.Is(err, store.ErrStale) {
		return ErrNotHere
	}
	return err
}

func (d *Driver) decideUpgrade(r *run, codeVersion string, now time.Time) (machine.Ready, error) {
	program, err := d.opts.Catalog.Program(d.alive, r.machine.Run().Workflow, codeVersion)
	if err != nil {
		return machine.Ready{}, err
	}
	return r.machine.Upgrade(now, codeVersion, machine.Code{Program: program})
}
