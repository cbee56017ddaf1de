package store

import (
	"errors"
	"time"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
)

// A batch reads each lane that its steps touch once, lets package flow change that state for one step after another,
// and writes it at the end. A step that is then refused for its version has still used up its slots, but only for this
// batch.

// ErrNoRoom refuses a step that would pass a limit, or overtake work that is queued. Nothing of the step was stored.
var ErrNoRoom = errors.New("the lane has no free slot")

// Take is a slot that a step takes for an attempt, or for a queued run that begins.
type Take struct {
	Lane journal.Lane
	// Queued says that the scheduler offered it.
	Queued bool
}

// changedLane is a lane's state during a batch.
type changedLane struct {
	key    journal.Lane
	limits flow.Limits
	state  flow.State
	// stored says that it has a row, and before is that row's memory.
	stored bool
	before flow.Memory
	// requeued says that its queue has changed, and served that something has left it.
	requeued, served bool
	// placing says that the state has what placing a run needs.
	placing bool
}

// lane gives a lane's state. A failure to read it sticks to the transaction.
func (b *batch) lane(key journal.Lane, now time.Time) *changedLane {
	if now.After(b.now) {
		b.now = now
	}
	if known := b.laneByKey[key]; known != nil {
		return known
	}
	l := &changedLane{key: key, limits: b.store.limitsOf(key)}
	if key.Key != journal.WholeKey || l.limits.OfWhole() {
		var err error
		if l.state, l.stored, err = readLane(b.selectAll, key, &l.limits); b.err == nil {
			b.err = err
		}
	}
	if l.before = l.state.Memory; b.laneByKey == nil {
		b.laneByKey = map[journal.Lane]*changedLane{}
	}
	b.laneByKey[key], b.lanes = l, append(b.lanes, l)
	return l
}

// relistLanes writes the lanes that have changed, once the steps' own rows are written.
func (b *batch) relistLanes() {
	for _, l := range b.lanes {
		if l.requeued || l.state.Memory != l.before {
			b.relist(l.key, l, b.now)
		}
	}
	b.lanes, b.laneByKey = nil, nil
}

// trial is one step's changes to the lanes, which are undone if it is refused.
type trial struct {
	*batch
	now   time.Time
	saved map[*changedLane]flow.State
}

func (t *trial) lanesOf(key journal.Lane) *flow.Lanes {
	own, whole := t.lane(key, t.now), t.lane(key.Whole(), t.now)
	for _, l := range [...]*changedLane{own, whole} {
		if _, saved := t.saved[l]; !saved {
			t.saved[l] = l.state
		}
	}
	return &flow.Lanes{Limits: &own.limits, Key: key, Lane: &own.state, Whole: &whole.state, StoredAt: t.store.now()}
}

// lanesAllow applies a step to its lanes, or returns its refusal.
func (b *batch) lanesAllow(p *pending) (err error) {
	step := p.step
	if len(step.Takes)+len(step.Reports) == 0 && !p.rows.places {
		return nil
	}
	t := &trial{batch: b, now: step.Now, saved: map[*changedLane]flow.State{}}
	defer func() {
		for l, state := range t.saved {
			if err != nil {
				l.state = state
			}
		}
	}()
	for i := range step.Reports {
		report := &step.Reports[i]
		if lanes := t.lanesOf(report.Lane); lanes.Limits.Breaker != nil && lanes.Report(report, t.now) != report.Open {
			return ErrStale
		}
	}
	if err := t.takeSlots(p); err != nil {
		return err
	}
	// What a lane remembers outlasts the batch. A refused step must not use up a rate or a probe, or count twice.
	for l, before := range t.saved {
		if l.state.Memory != before.Memory {
			return b.checkCurrent(step)
		}
	}
	return nil
}

// checkCurrent refuses a step that its last guard would, and otherwise locks its run.
func (b *batch) checkCurrent(step *Step) error {
	if step.NewRun == nil {
		locked, _ := b.exec(`UPDATE runs SET version = version WHERE run_id = ? AND version = ? AND `+ours,
			step.RunID, step.Version, b.node)
		if locked == 1 {
			return nil
		}
	} else if !b.isTaken(step.NewRun) {
		return nil
	}
	return ErrStale
}

func (t *trial) takeSlots(p *pending) error {
	// The step's own slots are free for it, but for no other step until it has passed its last guard.
	var freed []*flow.State
	for _, f := range p.step.Freed {
		if f.Counted && len(p.step.Takes) > 0 {
			lanes := t.lanesOf(f.Lane)
			freed = append(freed, lanes.Lane, lanes.Whole)
		}
	}
	for _, state := range freed {
		state.Held--
	}
	for _, take := range p.step.Takes {
		if !t.lanesOf(take.Lane).Take(take.Queued, t.now) {
			return ErrNoRoom
		}
	}
	for _, state := range freed {
		state.Held++
	}
	return t.placeRuns(p)
}

// changeQueues notes what a step that has passed its guards does to lanes' queues.
func (b *batch) changeQueues(step *Step) {
	for _, w := range step.Put {
		if w.State == journal.WorkDue {
			b.lane(journal.CallLane(w.Task, w.Lane), step.Now).requeued = true
		}
	}
	for _, left := range step.Dequeued {
		l := b.lane(left, step.Now)
		l.requeued, l.served = true, true
		if l.state.Served++; left.State == journal.WorkQueued && l.limits.OfWhole() {
			b.lane(left.Whole(), step.Now).state.Served++
		}
	}
	for _, freed := range step.Freed {
		if wakes(freed) {
			b.unblock(freed.Lane)
		}
	}
}

// wakes reports whether a slot that is freed may be what a blocked lane waits for.
func wakes(freed journal.Freed) bool { return freed.Key != "" }

// laneLocks names the locks of the lanes that a step may change, but for those of its new runs.
func (step *Step) laneLocks() (locks []string) {
	add := func(lane journal.Lane) {
		if lock := laneLock(lane); len(locks) == 0 || locks[len(locks)-1] != lock {
			locks = append(locks, lock)
		}
	}
	for _, w := range step.Put {
		if w.State == journal.WorkDue {
			add(journal.CallLane(w.Task, w.Lane))
		}
	}
	for _, lane := range step.Dequeued {
		add(lane)
	}
	if step.Shelving != nil {
		for _, lane := range step.Shelving.Lanes {
			add(lane)
		}
	}
	for i := range step.Answers {
		add(step.Answers[i].Lane)
	}
	for _, freed := range step.Freed {
		if wakes(freed) || freed.Counted {
			add(freed.Lane)
		}
	}
	for _, take := range step.Takes {
		add(take.Lane)
	}
	for i := range step.Reports {
		add(step.Reports[i].Lane)
	}
	if step.Shared && step.ends() {
		add(journal.RunLane(step.Workflow, step.Lane))
	}
	return locks
}
