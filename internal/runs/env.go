package runs

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/store"
)

// Definitions is the part of a machine.Env that a catalog answers.
type Definitions struct{ Catalog *catalog.Catalog }

// Task implements machine.Env.
func (d Definitions) Task(name string) (machine.Policy, bool) {
	t, ok := d.Catalog.Task(name)
	if !ok {
		return machine.Policy{}, false
	}
	policy := machine.Policy{
		Retries: t.Retries, BackoffBase: t.BackoffBase, BackoffCap: t.BackoffCap, NoRetryStatuses: t.NoRetryStatuses,
		SideEffect: t.SideEffect, Idempotent: t.Idempotent, Timeout: t.Timeout, HeartbeatTimeout: t.HeartbeatTimeout,
		RetryFor: t.RetryFor, Lane: t.Lane,
	}
	if t.Breaker != nil {
		policy.MaxHold = t.Breaker.MaxHold
	}
	return policy, true
}

// Newest implements machine.Env.
func (d Definitions) Newest(workflow string) (string, bool) { return d.Catalog.Newest(workflow) }

// Settings implements machine.Env.
func (d Definitions) Settings(workflow string) *flow.Workflow { return d.Catalog.Settings(workflow) }

// Code finds the program of a workflow's version. It was accepted once, so a failure is never the workflow's: one that
// will not pass by itself is in the Code, and is a fault once that is needed.
func Code(ctx context.Context, c *catalog.Catalog, workflow, codeVersion string) (machine.Code, error) {
	program, err := c.Program(ctx, workflow, codeVersion)
	if journal.Refused(err, journal.NotFound) {
		err = journal.NodeFault(err)
	}
	if isFault(err) {
		return machine.Code{Missing: err}, nil
	}
	return machine.Code{Program: program}, err
}

// env is one run's machine.Env. It keeps the slots that the run was given during a step.
type env struct {
	Definitions
	opts  *Options
	slots []slot
	// ending has the requests whose outcomes the step takes. A new call of the same task reuses the slot of one.
	ending []*request
	// betterElsewhere says that a call of the step was turned away for which another node may have room.
	betterElsewhere bool
	// takes lists those of the slots that the store must hold to a limit, and reports what the step tells breakers.
	takes   []store.Take
	reports []flow.Report
	learned
}

// learned is what earlier tries of a step have found out; see descendants.go.
type learned struct {
	usedIDs       map[string]bool
	busy          map[string]string
	placements    map[string]flow.Placement
	undeliverable map[string]*journal.Error
	// noRoom says that the store has refused an attempt, so that every call must queue.
	noRoom bool
}

// slot is permission for one attempt, with the definition that the task had then. A stubbed or unknown task has none.
type slot struct {
	lane journal.Lane
	task *catalog.Task
	// from is the request that holds this slot until the step is committed, if any.
	from *request
}

func (e *env) Admit(lane journal.Lane, queued bool) machine.Slot {
	task, _ := e.Catalog.Task(lane.Name)
	limits := task.Limits()
	var from *request
	i := slices.IndexFunc(e.ending, func(r *request) bool { return r.lane.Name == lane.Name })
	if i >= 0 && e.opts.Gate.MayReuse(lane, &limits) {
		from = e.ending[i]
		e.ending = slices.Delete(e.ending, i, i+1)
	} else if e.noRoom && limits.Any() || !e.opts.Gate.Admit(lane, &limits, queued) {
		e.betterElsewhere = e.betterElsewhere || !limits.Any() // Only this node's own slots are not shared with others.
		return machine.NoSlot
	}
	if e.slots = append(e.slots, slot{lane, task, from}); limits.Any() {
		e.takes = append(e.takes, store.Take{Lane: lane, Queued: queued})
	}
	// An attempt in a lane is counted even before there is a limit, since one may be set while it is under way.
	counted := limits.Concurrency > 0 || limits.LaneConcurrency > 0 || lane.Key != ""
	if counted || task != nil && task.Mode == catalog.ModeCallback {
		return machine.StoredSlot
	}
	return machine.LocalSlot
}

func (e *env) Placed(runID string) flow.Placement { return e.placements[runID] }

func (e *env) Busy(runID string) string { return e.busy[runID] }

func (e *env) Undeliverable(runID string) *journal.Error { return e.undeliverable[runID] }

func (e *env) NameRun(startedBy string, seed uint64, identity string) journal.Epoch {
	return e.opts.NameRun(startedBy, seed, identity, e.usedIDs)
}

func (e *env) learnUsed(runIDs []string) {
	if e.usedIDs == nil {
		e.usedIDs = map[string]bool{}
	}
	for _, id := range runIDs {
		e.usedIDs[id] = true
	}
}

func (e *env) learnBusy(runID, by string) {
	if e.busy == nil {
		e.busy = map[string]string{}
	}
	e.busy[runID] = by
}

// learn takes note of why the store refused a step, and reports whether deciding it again will help.
func (e *env) learn(refusal error, step *store.Step) bool {
	if errors.Is(refusal, store.ErrNoRoom) {
		for _, take := range step.Takes {
			e.opts.Gate.Refused(take.Lane)
		}
	}
	if undeliverable, ok := errors.AsType[*store.UndeliverableError](refusal); ok {
		maps.Copy(undeliverable.Reasons, e.undeliverable)
		e.undeliverable = undeliverable.Reasons
		return true
	}
	misplaced, ok := errors.AsType[*store.MisplacedError](refusal)
	if ok && e.placements == nil {
		e.placements = misplaced.Placements
	} else if ok {
		maps.Copy(e.placements, misplaced.Placements)
	}
	return ok
}

// takeOverSlots makes the slots that a committed step reuses its own.
func (e *env) takeOverSlots() {
	for i := range e.slots {
		if s := &e.slots[i]; s.from != nil {
			s.from.reused, s.from = true, nil
		}
	}
}

// releaseSlots gives back those that no request has taken over.
func (e *env) releaseSlots() {
	for _, s := range e.slots {
		if s.from == nil {
			e.opts.Gate.Release(s.lane.Name)
		}
	}
	e.ending = slices.Delete(e.ending, 0, len(e.ending))
	e.slots, e.takes, e.reports, e.betterElsewhere = nil, nil, nil, false
}
