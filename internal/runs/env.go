package runs

import (
	"context"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
)

// Definitions is the part of a machine.Env that a catalog answers.
type Definitions struct{ Catalog *catalog.Catalog }

// Task implements machine.Env.
func (d Definitions) Task(name string) (machine.Policy, bool) {
	t, ok := d.Catalog.Task(name)
	if !ok {
		return machine.Policy{}, false
	}
	return machine.Policy{
		Retries: t.Retries, BackoffBase: t.BackoffBase, BackoffCap: t.BackoffCap, NoRetryStatuses: t.NoRetryStatuses,
		SideEffect: t.SideEffect, Idempotent: t.Idempotent, Timeout: t.Timeout, HeartbeatTimeout: t.HeartbeatTimeout,
	}, true
}

// Newest implements machine.Env.
func (d Definitions) Newest(workflow string) (string, bool) { return d.Catalog.Newest(workflow) }

// Limits gives a gate a task's limits.
func (d Definitions) Limits(task string) flow.Limits {
	if t, ok := d.Catalog.Task(task); ok {
		return flow.Limits{Concurrency: t.Concurrency, Rate: t.Rate, Paused: t.Paused}
	}
	return flow.Limits{}
}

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
	// betterElsewhere says that a call of the step was turned away for which another node may have room.
	betterElsewhere bool
	// These are what earlier tries of the step have learned; see descendants.go.
	usedIDs map[string]bool
	busy    map[string]string
}

// slot is leave to make one attempt, with the definition that the task had then. A stubbed or unknown task has none.
type slot struct {
	name string
	task *catalog.Task
}

func (e *env) Admit(name string, queued bool) machine.Slot {
	if !e.opts.Gate.Admit(name, queued) {
		// Of a task's limits, only its concurrency is not this node's own.
		limits := e.opts.Gate.Limits(name)
		e.betterElsewhere = e.betterElsewhere || limits.Concurrency == 0 || limits.Rate > 0
		return machine.NoSlot
	}
	task, _ := e.Catalog.Task(name)
	if e.slots = append(e.slots, slot{name, task}); task != nil && (task.Concurrency > 0 || task.Mode == catalog.ModeCallback) {
		return machine.StoredSlot
	}
	return machine.LocalSlot
}

func (e *env) Busy(runID string) string { return e.busy[runID] }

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

// concurrency gives the limits that the store must hold the step's attempts to.
func (e *env) concurrency() (limits map[string]int) {
	for _, s := range e.slots {
		if s.task != nil && s.task.Concurrency > 0 {
			if limits == nil {
				limits = map[string]int{}
			}
			limits[s.name] = s.task.Concurrency
		}
	}
	return limits
}

// releaseSlots gives back those that no request has taken over.
func (e *env) releaseSlots() {
	for _, s := range e.slots {
		e.opts.Gate.Release(s.name)
	}
	e.slots, e.betterElsewhere = nil, false
}
