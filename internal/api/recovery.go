package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/recovery"
)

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
	fork := &recovery.ForkRequest{
		SourceRunID: id,
		Cut: recovery.Cut{
			BeforeTask:    valueOr(request.BeforeTask, ""),
			BeforeOrdinal: request.BeforeOrdinal,
			BeforeKey:     valueOr(request.BeforeKey, ""),
			ThroughSeq:    request.ForkPointSeq,
			From:          recovery.From(valueOr(request.From, "")),
		},
		Input:        request.WorkflowInput,
		CodeVersion:  valueOr(request.CodeVersion, ""),
		ReuseResults: valueOr(request.ReuseResults, false),
		ReuseKeys:    valueOr(request.ReuseKeys, false),
		Key:          key,
		Wait:         wait.whileCreating,
	}
	if valueOr(request.DryRun, false) {
		source, plan, err := s.Recovery.PlanFork(c.Request().Context(), fork)
		return s.replyPlan(c, &source, plan, err)
	}
	run, created, err := s.Recovery.Fork(c.Request().Context(), fork)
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
	options := retryOptions(&request)
	if valueOr(request.DryRun, false) {
		source, plan, err := s.Recovery.PlanRetry(c.Request().Context(), id, &options)
		return s.replyPlan(c, &source, plan, err)
	}
	wait := newWait(c, params.Wait, params.Follow)
	run, created, err := s.Recovery.Retry(c.Request().Context(), id, &options, wait.whileCreating)
	if err != nil {
		return err
	}
	return s.replyNewRun(c, &run, created, wait)
}

func retryOptions(request *RetryRunRequest) recovery.RetryOptions {
	return recovery.RetryOptions{
		Retry:       recovery.Retry{From: recovery.From(valueOr(request.From, "")), Harmless: valueOr(request.Harmless, nil)},
		CodeVersion: valueOr(request.CodeVersion, ""),
		Force:       valueOr(request.Force, false),
	}
}

func (s *server) RetryRuns(c echo.Context) error {
	var request RetryRunsRequest
	if err := s.bind(c, &request); err != nil {
		return err
	}
	chosen, err := s.chooseRuns(request.Filter, request.RunIds, request.Limit, request.DryRun)
	if err != nil {
		return err
	}
	bulk := &recovery.BulkRetry{
		Bulk: *chosen,
		RetryOptions: retryOptions(&RetryRunRequest{
			CodeVersion: request.CodeVersion, From: request.From, Harmless: request.Harmless, Force: request.Force,
		}),
	}
	results, more, err := s.Recovery.RetryAll(c.Request().Context(), bulk)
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

func showRetried(result *recovery.Retried) RetriedRun {
	shown := RetriedRun{RunID: result.RunID, Outcome: RetriedRunOutcomeRetried, RetriedAs: orNull(result.RetriedAs)}
	if refusal := result.Refusal; refusal != nil {
		shown.Outcome, shown.Code, shown.Detail = RetriedRunOutcomeRefused, &refusal.Code, &refusal.Detail
	}
	shown.Cut, shown.WouldSend, shown.MaySend = showPlan(result.Plan)
	return shown
}

func (s *server) replyPlan(c echo.Context, source *journal.Run, plan *recovery.Plan, err error) error {
	var run *Run
	if err == nil {
		run, err = s.describeRun(c, source)
	}
	if err != nil {
		return err
	}
	// The generated RunWithPlan repeats the members of Run, and does not embed it.
	shown := struct {
		*Run
		DryRun    bool       `json:"dry_run"`
		Cut       *Cut       `json:"cut,omitempty"`
		WouldSend *WouldSend `json:"would_send,omitzero"`
		MaySend   *MaySend   `json:"may_send,omitzero"`
	}{Run: run, DryRun: true}
	shown.Cut, shown.WouldSend, shown.MaySend = showPlan(plan)
	c.Response().Header().Set(echo.HeaderLocation, "/v1/runs/"+source.ID)
	return reply(c, http.StatusOK, shown)
}

func showPlan(plan *recovery.Plan) (cut *Cut, would *WouldSend, may *MaySend) {
	if plan == nil {
		return nil, nil, nil
	}
	show := func(send *recovery.Send) SentCall {
		return SentCall{
			RunID: send.RunID, Identity: send.Identity, TaskName: send.Task, SameKey: send.SameKey,
			EventType: orNull(send.EventType),
		}
	}
	return &Cut{Before: orNull(plan.Before), ForkPointSeq: plan.ThroughSeq},
		new(convert(plan.WouldSend, show)), new(convert(plan.MaySend, show))
}
