package api

import (
	"net/http"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/internal/tally"
)

const defaultWindow = 24 * time.Hour

func (s *server) GetStats(c echo.Context, params GetStatsParams) error {
	ctx, workflow := c.Request().Context(), valueOr(params.Workflow, "")
	// A window leaves out its end, and on the manual clock every new run ends at this very instant.
	end := valueOr(params.FinishedBefore, s.Clock.Now())
	from, until := asStored(valueOr(params.FinishedAfter, end.Add(-defaultWindow))), asStored(end)
	if params.FinishedBefore == nil {
		until = until.Add(time.Microsecond)
	}
	if !from.Before(until) {
		return invalidf("finished_after must be before finished_before, which is the present unless it is given")
	}
	if from.Year() < 1 || until.Year() > 9999 {
		return invalidf("the window must lie within the years 1 to 9999 in UTC")
	}
	stats, err := s.Store.Stats(ctx, workflow, from, until)
	if err != nil {
		return err
	}
	queues, err := s.describeQueues(ctx)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, Stats{
		FinishedAfter: from, FinishedBefore: until, Periods: convert(stats.Periods, showPeriod),
		Ended: showOutcomes(stats.Outcomes), Durations: showDurations(stats.Durations),
		Workflows: convert(stats.Workflows, showWorkflowStats), WorkflowCount: stats.WorkflowCount,
		Failures: convert(stats.Failures, showFailureGroup), FailureGroupCount: stats.FailureGroupCount,
		Live: LiveRuns{
			Queued: stats.Live[journal.Queued], Running: stats.Live[journal.Running],
			Waiting: stats.Live[journal.Waiting], Paused: stats.Live[journal.Paused],
		},
		Queues: slices.DeleteFunc(queues, func(q Queue) bool {
			return workflow != "" && q.Kind == QueueKindWorkflow && q.Name != workflow
		}),
	})
}

func asStored(t time.Time) time.Time { return t.Truncate(time.Microsecond).UTC() }

func showOutcomes(o tally.Outcomes) EndedRuns {
	return EndedRuns{Completed: o.Completed, Failed: o.Failed, Cancelled: o.Cancelled}
}

func showPeriod(p *tally.Period) StatsPeriod {
	return StatsPeriod{
		FinishedAfter: time.UnixMicro(p.From).UTC(), FinishedBefore: time.UnixMicro(p.Until).UTC(),
		Ended: showOutcomes(p.Outcomes),
	}
}

func showDurations(runs []store.RunDuration) *Durations {
	if len(runs) == 0 {
		return nil
	}
	shown := convert(runs, func(run *store.RunDuration) RunDuration {
		return RunDuration{Seconds: run.Took.Seconds(), RunID: orNull(run.RunID)}
	})
	return &Durations{P50: shown[0], P90: shown[1], P99: shown[2], Max: shown[3]}
}

func showWorkflowStats(w *store.RunSums) WorkflowStats {
	return WorkflowStats{Workflow: w.Workflow, Ended: showOutcomes(w.Outcomes), Durations: showDurations(w.Durations)}
}

func showFailureGroup(g *store.FailureGroup) FailureGroup {
	shown := FailureGroup{Workflow: g.Workflow, ErrorType: g.ErrorType, Count: g.Count, NotRetried: g.NotRetried}
	if g.Latest != nil {
		shown.Latest = new(showRunSummary(g.Latest))
	}
	return shown
}
