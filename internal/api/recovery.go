package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/runs"
)

const defaultRetriesPerRequest = 10_000

func (s *server) ForkRun(c echo.Context, id RunID, params ForkRunParams) error {
	var request ForkRunRequest
	if err := s.bind(c, &request); err != nil {
		return err
	}
	key, err := idempotencyKey(params.IdempotencyKey, nil)
	if err != nil {
		return err
	}
	if request.WorkflowInput, err = s.forkInput(c.Request().Context(), id, request.WorkflowInput); err != nil {
		return err
	}
	wait := newWait(c, params.Wait, params.Follow)
	run, created, err := s.Engine.Fork(c.Request().Context(), &runs.Fork{
		SourceRunID: id,
		Cut: runs.Cut{
			BeforeTask:    valueOr(request.BeforeTask, ""),
			BeforeOrdinal: request.BeforeOrdinal,
			BeforeKey:     valueOr(request.BeforeKey, ""),
			ThroughSeq:    request.ForkPointSeq,
		},
		Input:        request.WorkflowInput,
		CodeVersion:  valueOr(request.CodeVersion, ""),
		ReuseResults: valueOr(request.ReuseResults, false),
		ReuseKeys:    valueOr(request.ReuseKeys, false),
		Key:          key,
		Wait:         wait.whileCreating,
	})
	if err != nil {
		return err
	}
	return s.replyNewRun(c, &run, created, wait)
}

func (s *server) RetryRun(c echo.Context, id RunID, params RetryRunParams) error {
	var request RetryRunRequest
	if err := s.bind(c, &request); err != nil {
		return err
	}
	wait := newWait(c, params.Wait, params.Follow)
	run, created, err := s.Engine.Retry(c.Request().Context(), runs.Retry{
		RunID:       id,
		CodeVersion: valueOr(request.CodeVersion, ""),
		Force:       valueOr(request.Force, false),
		Wait:        wait.whileCreating,
	})
	if err != nil {
		return err
	}
	return s.replyNewRun(c, &run, created, wait)
}

func (s *server) RetryRuns(c echo.Context) error {
	var request RetryRunsRequest
	if err := s.bind(c, &request); err != nil {
		return err
	}
	filter, err := s.storeFilter(&request.Filter)
	if err != nil {
		return err
	}
	if matchesAll(&filter) {
		return invalidf(`field "filter" is empty, so it would match every run; ` +
			`say which to retry, as in {"status":"failed","retried":false}`)
	}
	bulk := &runs.BulkRetry{
		Filter: filter,
		Limit:  valueOr(request.Limit, defaultRetriesPerRequest),
		Force:  valueOr(request.Force, false),
		DryRun: valueOr(request.DryRun, false),
	}
	results, more, err := s.Engine.RetryAll(c.Request().Context(), bulk)
	if err != nil {
		return err
	}
	report := RetryReport{DryRun: bulk.DryRun, Matched: len(results), More: more, Runs: convert(results, showRetried)}
	for i := range results {
		if results[i].Refusal == nil {
			report.Retried++
		} else {
			report.Refused++
		}
	}
	return reply(c, http.StatusOK, report)
}

func showRetried(result *runs.Retried) RetriedRun {
	if refusal := result.Refusal; refusal != nil {
		return RetriedRun{
			RunID: result.RunID, Outcome: RetriedRunOutcomeRefused, Code: &refusal.Code, Detail: &refusal.Detail,
		}
	}
	return RetriedRun{RunID: result.RunID, Outcome: RetriedRunOutcomeRetried, RetriedAs: orNull(result.RetriedAs)}
}
