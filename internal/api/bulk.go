package api

import (
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/recovery"
)

const defaultRunsPerRequest = 10_000

// chooseRuns translates the members that all bulk requests have.
func (s *server) chooseRuns(filter *RunFilter, runIDs *[]string, limit *int, dryRun *bool) (*recovery.Bulk, error) {
	bulk := &recovery.Bulk{Limit: valueOr(limit, defaultRunsPerRequest), DryRun: valueOr(dryRun, false)}
	switch {
	case (filter == nil) == (runIDs == nil):
		return nil, invalidf(`either "filter" is required, or "run_ids", but not both`)
	case runIDs != nil && limit != nil:
		return nil, invalidf(`field "limit" is for a "filter"; with "run_ids", list only the runs that you mean`)
	case runIDs != nil:
		seen := map[string]bool{}
		bulk.RunIDs = slices.DeleteFunc(*runIDs, func(id string) (repeated bool) {
			repeated, seen[id] = seen[id], true
			return repeated
		})
		return bulk, nil
	}
	var err error
	if bulk.Filter, err = s.storeFilter(filter); err == nil && matchesAll(&bulk.Filter) {
		return nil, invalidf(`field "filter" is empty, so it would match every run; ` +
			`say which you mean, as in {"workflow":"orders","status":"failed"}`)
	}
	return bulk, err
}

func (s *server) CancelRuns(c echo.Context) error {
	var request CancelRunsRequest
	if err := s.bind(c, &request); err != nil {
		return err
	}
	bulk, err := s.chooseRuns(request.Filter, request.RunIds, request.Limit, request.DryRun)
	if err != nil {
		return err
	}
	cancel := journal.Cancel{
		Reason: valueOr(request.Reason, ""), Graceful: valueOr(request.Graceful, false),
		UnlessCancelling: valueOr(request.UnlessCancelling, false),
	}
	results, more, err := s.Recovery.CancelAll(c.Request().Context(), bulk, cancel)
	return replyChanges(c, bulk, ChangedRunOutcomeCancelled, results, more, err)
}

func (s *server) PauseRuns(c echo.Context) error {
	var request PauseRunsRequest
	if err := s.bind(c, &request); err != nil {
		return err
	}
	bulk, err := s.chooseRuns(request.Filter, request.RunIds, request.Limit, request.DryRun)
	if err != nil {
		return err
	}
	pause := journal.SetPaused{Paused: true, Reason: valueOr(request.Reason, "")}
	results, more, err := s.Recovery.SetPausedAll(c.Request().Context(), bulk, pause)
	return replyChanges(c, bulk, ChangedRunOutcomePaused, results, more, err)
}

func (s *server) ResumeRuns(c echo.Context) error {
	var request ResumeRunsRequest
	if err := s.bind(c, &request); err != nil {
		return err
	}
	bulk, err := s.chooseRuns(request.Filter, request.RunIds, request.Limit, request.DryRun)
	if err != nil {
		return err
	}
	results, more, err := s.Recovery.SetPausedAll(c.Request().Context(), bulk, journal.SetPaused{})
	return replyChanges(c, bulk, ChangedRunOutcomeResumed, results, more, err)
}

func (s *server) UpgradeRuns(c echo.Context) error {
	var request UpgradeRunsRequest
	if err := s.bind(c, &request); err != nil {
		return err
	}
	bulk, err := s.chooseRuns(request.Filter, request.RunIds, request.Limit, request.DryRun)
	if err != nil {
		return err
	}
	results, more, err := s.Recovery.UpgradeAll(c.Request().Context(), bulk, valueOr(request.CodeVersion, ""))
	return replyChanges(c, bulk, ChangedRunOutcomeUpgraded, results, more, err)
}

func replyChanges(
	c echo.Context, bulk *recovery.Bulk, done ChangedRunOutcome, results []recovery.Changed, more bool, err error,
) error {
	if err != nil {
		return err
	}
	report := ChangeReport{DryRun: bulk.DryRun, Matched: len(results), More: more}
	report.Runs = convert(results, func(result *recovery.Changed) ChangedRun {
		shown := ChangedRun{RunID: result.RunID, Outcome: done}
		switch refusal := result.Refusal; {
		case refusal != nil:
			shown.Outcome, shown.Code, shown.Detail = ChangedRunOutcomeRefused, &refusal.Code, &refusal.Detail
			report.Refused++
		case result.Done:
			report.Changed++
		default:
			shown.Outcome = ChangedRunOutcomeUnchanged
			report.Unchanged++
		}
		return shown
	})
	return reply(c, http.StatusOK, report)
}
