package runs

import (
	"cmp"
	"context"
	"slices"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
)

// world answers one run's machine, and keeps the slots that it was given during a step.
type world struct {
	engine *Engine
	slots  []slot
	// betterElsewhere says that a call of the step was turned away for which another node may have room.
	betterElsewhere bool
	// err is why the machine did not get an answer that it needed, which voids its step.
	err error
}

// slot is leave to make one attempt, with the definition that the task had then. A stubbed or unknown task has none.
type slot struct {
	name string
	task *catalog.Task
}

func (w *world) Task(name string) (machine.Policy, bool) {
	t, ok := w.engine.opts.Catalog.Task(name)
	if !ok {
		return machine.Policy{}, false
	}
	return machine.Policy{
		Retries: t.Retries, BackoffBase: t.BackoffBase, BackoffCap: t.BackoffCap, NoRetryStatuses: t.NoRetryStatuses,
		SideEffect: t.SideEffect, Idempotent: t.Idempotent, Timeout: t.Timeout, HeartbeatTimeout: t.HeartbeatTimeout,
	}, true
}

// FlowLimits has a gate take tasks' limits from their definitions.
func FlowLimits(c *catalog.Catalog) func(task string) flow.Limits {
	return func(name string) flow.Limits {
		if t, ok := c.Task(name); ok {
			return flow.Limits{Concurrency: t.Concurrency, Rate: t.Rate, Paused: t.Paused}
		}
		return flow.Limits{}
	}
}

func (w *world) Newest(workflow string) (string, bool) { return w.engine.opts.Catalog.Newest(workflow) }

func (w *world) Admit(name string, queued bool) bool {
	if !w.engine.opts.Gate.Admit(name, queued) {
		// Of a task's limits, only its concurrency is not this node's own.
		limits := w.engine.opts.Gate.Limits(name)
		w.betterElsewhere = w.betterElsewhere || limits.Concurrency == 0 || limits.Rate > 0
		return false
	}
	task, _ := w.engine.opts.Catalog.Task(name)
	w.slots = append(w.slots, slot{name, task})
	return true
}

func (w *world) Busy(runID string) string {
	run, err := w.engine.opts.Store.Furthest(w.engine.alive, runID)
	if err == nil && !run.Status.Terminal() {
		return run.ID
	}
	if !journal.Refused(err, journal.NotFound) {
		w.err = cmp.Or(w.err, err)
	}
	return ""
}

func (w *world) NewRun(startedBy string, seed uint64, identity string) journal.Epoch {
	epoch, err := w.engine.names.offspring(w.engine.alive, startedBy, seed, identity)
	w.err = cmp.Or(w.err, err)
	return epoch
}

// TrialWorld answers a machine whose step is thrown away. It has the real definitions, and room for every attempt.
func (e *Engine) TrialWorld() machine.World { return trialWorld{&world{engine: e}} }

type trialWorld struct{ *world }

func (trialWorld) Admit(string, bool) bool                     { return true }
func (trialWorld) Busy(string) string                          { return "" }
func (trialWorld) NewRun(string, uint64, string) journal.Epoch { return journal.Epoch{RunID: "trial"} }

// concurrency gives the limits that the store must hold the step's attempts to.
func (w *world) concurrency() (limits map[string]int) {
	for _, s := range w.slots {
		if s.task != nil && s.task.Concurrency > 0 {
			if limits == nil {
				limits = map[string]int{}
			}
			limits[s.name] = s.task.Concurrency
		}
	}
	return limits
}

// dropOvertaken returns the attempts that are still to be sent, and gives back the slots of the others.
func (w *world) dropOvertaken(attempts []machine.Attempt) []machine.Attempt {
	for i := len(attempts) - 1; i >= 0; i-- {
		if attempts[i].Overtaken {
			w.engine.opts.Gate.Release(w.slots[i].name)
			w.slots, attempts = slices.Delete(w.slots, i, i+1), slices.Concat(attempts[:i], attempts[i+1:])
		}
	}
	return attempts
}

// releaseAll gives back the slots that no request has taken over.
func (w *world) releaseAll() {
	for _, s := range w.slots {
		w.engine.opts.Gate.Release(s.name)
	}
	w.slots, w.betterElsewhere = nil, false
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
