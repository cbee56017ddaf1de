package runs

import (
	"errors"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/large"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/store"
)

// Creation is a new run on its way to the store.
type Creation struct {
	NewRun *journal.NewRun
	// Revision is the cluster's from before the definitions were read for the run.
	Revision int64
	// Code, if set, takes the run's first step in the commit that creates it. Without, that is left to the scheduler.
	Code *machine.Code
	// Firing is set if a cron starts the run.
	Firing *store.Firing
}

// createInput is the input that creates a run, in a step of its own. That sets run or err.
type createInput struct {
	*Creation
	run journal.Run
	err error
}

// Create stores a new run, and returns it as it then stands. It returns store.ErrStale if the run's id or start key is
// taken, if its source has been retried already, or if its cron or the definitions have changed.
func (d *Driver) Create(c *Creation) (journal.Run, error) {
	in, done := &createInput{Creation: c}, make(chan struct{})
	switch r, ok := d.post(c.NewRun.Run.ID, letter{input: in, done: func() { close(done) }}); {
	case !ok:
		return journal.Run{}, journal.Stopping()
	case r != nil:
		d.driveOnce(r)
	}
	<-done
	return in.run, in.err
}

func (d *Driver) commitCreate(r *run, in *createInput) {
	if r.machine != nil || len(r.requests) > 0 {
		r.forget() // In case that run has ended elsewhere and been deleted: the next try then gets through.
		in.err = store.ErrStale
		return
	}
	for in.err = errLearned; errors.Is(in.err, errLearned); {
		if in.err = machine.Guarded(func() error { return d.firstStep(r, in) }); in.err != nil {
			r.forget()
		}
	}
	if isFault(in.err) {
		d.opts.Report.StepFaulted()
	}
	if in.err != nil && !errors.Is(in.err, store.ErrStale) {
		// The commit may have happened all the same, with an attempt on the journal that nobody has sent.
		d.post(r.id, letter{input: checkAttempts{}})
	}
}

func (d *Driver) firstStep(r *run, in *createInput) error {
	r.fence = stepFence{revision: in.Revision, lease: d.opts.Store.Lease()}
	r.version, r.resumed = store.FirstVersion(), true
	r.loadedAt = r.version
	now, n := d.opts.Clock.Now(), in.NewRun
	if in.Code == nil {
		in.run = n.Run
		change := journal.Change{RunID: r.id, Put: []journal.Work{journal.AdvanceWork(n.Run.CreatedAt)}}
		err := d.persist(r, &store.Step{
			Change: change, NewRun: n, Firing: in.Firing, Workflow: n.Run.Workflow, LastSeq: int64(len(n.Events)), Now: now,
		})
		if err == nil {
			d.opts.Report.Warn(r.id, n.Run.Warnings)
			d.opts.Cluster.WorkIsDue()
		}
		return err
	}
	r.machine = machine.LoadNew(d.opts.Machine, &r.env, *in.Code, n)
	defer d.awaitSlot(r, r.machine.BytesToDeliver(large.Bytes))()
	now = d.opts.Clock.Now()
	ready := r.machine.Step(now, machine.Advance{})
	in.run = r.machine.Run()
	return d.commit(r, &ready, in.Creation, nil, now)
}
