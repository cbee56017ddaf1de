package runs

import (
	"slices"
	"time"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
)

// Whether a failure uses a retry depends on its breakers, which other runs move too. So the driver reads them, works
// out the answer and gives it to the machine. The store works it out again, and refuses the step if it differs.

// report adds an attempt's outcome to those that the step tells breakers of, and gives their answer.
func (d *Driver) report(r *run, ended attemptEnded, s *stepInputs, now time.Time) (machine.BreakerAnswer, error) {
	if !r.isOpen(ended.AttemptID) {
		return machine.BreakerAnswer{}, nil
	}
	open, outcome := r.requests[ended.Call], ended.outcome
	task, _ := d.opts.Catalog.Task(open.lane.Name)
	report := flow.Report{Lane: open.lane, Failed: flow.ShowsOutage(outcome), Earlier: open.marks}
	// A failure that is never to be retried is the call's own, and shows nothing either way.
	if task == nil || task.Breaker == nil ||
		report.Failed && (outcome.Final || slices.Contains(task.NoRetryStatuses, outcome.Status)) {
		return machine.BreakerAnswer{}, nil
	}
	if floor := outcome.RetryFloor(now); floor > 0 {
		report.RetryAt = now.Add(floor)
	}
	var answer machine.BreakerAnswer
	if s.hasFailure { // Successes need no answer, so a step that has only those reads nothing.
		lanes, err := d.breakers(s, open.lane)
		if err != nil {
			return answer, err
		}
		if lanes.Limits.Breaker != nil {
			report.Open = lanes.Report(&report, now)
			answer = machine.BreakerAnswer{Open: report.Open, Successes: lanes.Whole.Breaker.Successes}
		}
	}
	s.reports = append(s.reports, report)
	return answer, nil
}

// breakers gives a lane's states as they will be after the step's reports so far.
func (d *Driver) breakers(s *stepInputs, lane journal.Lane) (*flow.Lanes, error) {
	if known := s.lanes[lane]; known != nil {
		return known, nil
	}
	lanes, err := d.opts.Store.Lanes(d.alive, lane)
	if err != nil {
		return nil, err
	}
	if s.lanes == nil {
		s.lanes = map[journal.Lane]*flow.Lanes{}
	}
	if sibling := s.lanes[lane.Whole()]; sibling != nil {
		lanes.Whole = sibling.Whole
	}
	s.lanes[lane], s.lanes[lane.Whole()] = lanes, lanes
	return lanes, nil
}

func isOutage(in input) bool {
	ended, ok := in.(attemptEnded)
	return ok && flow.ShowsOutage(ended.outcome)
}
