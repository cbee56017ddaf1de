package journal

import (
	"maps"
	"slices"
	"time"
)

// This file has what operators do to a live run: pause it, resume it, and move it to other code.

// WorkflowPaused stops a run from starting anything. Its code sees nothing more until a WorkflowUnpaused.
type WorkflowPaused struct {
	body
	Reason string `json:"reason" cbor:"1,keyasint,omitempty"`
	// Diverged says that the service paused the run, because a replay parted from the journal.
	Diverged bool `json:"diverged,omitempty" cbor:"2,keyasint,omitempty"`
}

// WorkflowUnpaused ends a pause.
type WorkflowUnpaused struct{ body }

// WorkflowUpgraded moves a run to other code, under which its whole journal is replayed from then on.
type WorkflowUpgraded struct {
	body
	From        string `json:"from_code_version" cbor:"1,keyasint"`
	CodeVersion string `json:"code_version" cbor:"2,keyasint"`
	Patches
}

// Patches lists names by the answer that ctx.patched has given for them. Any other name gets true.
type Patches struct {
	Patched   []string `json:"patched,omitempty" cbor:"20,keyasint,omitempty"`
	Unpatched []string `json:"unpatched,omitempty" cbor:"21,keyasint,omitempty"`
}

// ListPatches gives the stored form of some answers.
func ListPatches(answers map[string]bool) (p Patches) {
	for _, name := range slices.Sorted(maps.Keys(answers)) {
		if answers[name] {
			p.Patched = append(p.Patched, name)
		} else {
			p.Unpatched = append(p.Unpatched, name)
		}
	}
	return p
}

// PatchesOf gives the answers that a journal has fixed, which are those of its last upgrade or fork, or nil.
func PatchesOf(events []Event) map[string]bool {
	for i := range slices.Backward(events) {
		switch b := events[i].Body.(type) {
		case WorkflowUpgraded:
			return b.answers()
		case RunForked:
			return b.answers()
		}
	}
	return nil
}

func (p Patches) answers() map[string]bool {
	answers := map[string]bool{}
	for _, name := range p.Patched {
		answers[name] = true
	}
	for _, name := range p.Unpatched {
		answers[name] = false
	}
	return answers
}

// Pause is why and since when a run is paused.
type Pause struct {
	Reason   string    `json:"reason,omitempty"`
	Diverged bool      `json:"diverged,omitempty"`
	At       time.Time `json:"at"`
}

// SetPaused is the signal that pauses a run, or resumes it.
type SetPaused struct {
	Paused bool   `json:"paused"`
	Reason string `json:"reason,omitempty"`
}

// Upgrade is the signal that moves a run to other code, if that agrees with its journal.
type Upgrade struct {
	CodeVersion string `json:"code_version"`
}

func (SetPaused) isSignal() {}
func (Upgrade) isSignal()   {}

// Shelving is what a step does to the rows of a run that is paused, or was. A shelved row keeps its due time and its
// place, and is in none of the scheduler's queues.
type Shelving struct {
	// Paused shelves the run's timers, queued calls and own place in a queue. Without it, all its rows are put back.
	Paused bool
	// Items are inputs and calls that await a callback, to shelve as well.
	Items []string
	// Lanes are those in which the run has work queued.
	Lanes []Lane
}

// RunEnded refuses a change to a run that has ended.
func RunEnded(run *Run, change string) error {
	return Refuse(Conflict, RunEndedError,
		"run %s is already %s, and only a live run can be %s", run.ID, run.Status, change)
}
