// Package tally sums up runs that have ended. The tallies of two sets of runs add up to that of both, so most of a long
// window can be summed ahead of time.
package tally

import (
	"cmp"

	"github.com/satay-go/satay/internal/journal"
)

// Run is what a tally needs of a run. Times are microseconds since 1970.
type Run struct {
	Position   int64          `db:"position"`
	Workflow   string         `db:"workflow"`
	Status     journal.Status `db:"status"`
	ErrorType  string         `db:"error_type"`
	CreatedAt  int64          `db:"created_at"`
	FinishedAt int64          `db:"finished_at"`
}

// Outcomes counts runs by how they ended.
type Outcomes struct {
	_                            struct{} `cbor:",toarray"`
	Completed, Failed, Cancelled int
}

// Add adds other's counts.
func (o *Outcomes) Add(other Outcomes) {
	o.Completed += other.Completed
	o.Failed += other.Failed
	o.Cancelled += other.Cancelled
}

// Total is how many runs ended.
func (o Outcomes) Total() int { return o.Completed + o.Failed + o.Cancelled }

// Group counts some runs, and remembers the one with the greatest Value.
type Group struct {
	_               struct{} `cbor:",toarray"`
	Count           int
	Value, Position int64
}

func (g Group) plus(other Group) Group {
	if g.Count == 0 || cmp.Or(cmp.Compare(other.Value, g.Value), cmp.Compare(other.Position, g.Position)) > 0 {
		g.Value, g.Position = other.Value, other.Position
	}
	g.Count += other.Count
	return g
}

// Workflow is the sums of one workflow's runs.
type Workflow struct {
	Outcomes  Outcomes
	Durations Durations
	// Failures has the failed runs by the type of their error. A run's Value is when it failed.
	Failures map[string]Group
}

// Tally is the sums of some runs, by the name of their workflow.
type Tally map[string]*Workflow

func (t Tally) of(workflow string) *Workflow {
	w := t[workflow]
	if w == nil {
		w = &Workflow{Durations: Durations{}, Failures: map[string]Group{}}
		t[workflow] = w
	}
	return w
}

// Count adds a run, and gives its outcome.
func (t Tally) Count(run *Run) (outcome Outcomes) {
	w := t.of(run.Workflow)
	switch run.Status {
	case journal.Completed:
		outcome.Completed = 1
		// The clocks of two nodes may put a run's end before its start.
		w.Durations.add(Group{Count: 1, Value: max(run.FinishedAt-run.CreatedAt, 0), Position: run.Position})
	case journal.Failed:
		outcome.Failed = 1
		w.Failures[run.ErrorType] = w.Failures[run.ErrorType].plus(
			Group{Count: 1, Value: run.FinishedAt, Position: run.Position})
	default:
		outcome.Cancelled = 1
	}
	w.Outcomes.Add(outcome)
	return outcome
}
