package api

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/runs"
	"github.com/satay-go/satay/internal/telemetry"
)

const defaultRunsPerPage = 100

// Run is a run with its result.
type Run struct {
	RunSummary
	Result Value `json:"result"`
}

func (s *server) StartRun(c echo.Context, params StartRunParams) error {
	var request StartRunRequest
	if err := s.bind(c, &request); err != nil {
		return err
	}
	key, err := idempotencyKey(params.IdempotencyKey, request.IdempotencyKey)
	if err != nil {
		return err
	}
	stubs, err := engineStubs(valueOr(request.Stubs, nil))
	if err != nil {
		return err
	}
	if request.Input == nil {
		request.Input = journal.Null
	}
	wait, waitAfter := splitWait(c, params.Wait)
	run, created, err := s.Engine.Start(c.Request().Context(), runs.Start{
		Workflow:     request.Workflow,
		Input:        request.Input,
		Key:          key,
		RunID:        valueOr(request.RunID, ""),
		EffectSafety: journal.EffectSafety(valueOr(request.EffectSafety, "")),
		Labels:       valueOr(request.Labels, nil),
		Stubs:        stubs,
		Wait:         wait,
		Traceparent:  telemetry.Traceparent(c.Request().Header),
	})
	if err != nil {
		return err
	}
	s.waitUncharged(c, &run, waitAfter)
	return replyNewRun(c, &run, created)
}

func (s *server) GetRun(c echo.Context, id RunID, _ GetRunParams) error {
	run, err := s.Store.Run(c.Request().Context(), id)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, showRun(&run))
}

func (s *server) DeleteRun(c echo.Context, id RunID) error {
	if err := s.Store.DeleteRun(c.Request().Context(), id); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

func (s *server) GetRunResult(c echo.Context, id RunID, params GetRunResultParams) error {
	run, err := s.Engine.Await(c.Request().Context(), id, duration(valueOr(params.Wait, 0)))
	if err != nil {
		return err
	}
	if !run.Status.Terminal() {
		return reply(c, http.StatusAccepted, showRun(&run))
	}
	return reply(c, http.StatusOK, showRun(&run))
}

func (s *server) CancelRun(c echo.Context, id RunID) error {
	var request CancelRunRequest
	if err := s.bind(c, &request); err != nil {
		return err
	}
	cancel := journal.Cancel{Reason: valueOr(request.Reason, ""), Graceful: valueOr(request.Graceful, false)}
	run, err := s.Engine.Cancel(c.Request().Context(), id, cancel)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, showRun(&run))
}

func (s *server) ListRuns(c echo.Context, params ListRunsParams) error {
	filter, err := s.storeFilter(&RunFilter{
		Workflow:       params.Workflow,
		Status:         params.Status,
		Label:          valueOr(params.Label, nil),
		ErrorType:      params.ErrorType,
		FinishedAfter:  params.FinishedAfter,
		FinishedBefore: params.FinishedBefore,
		Retried:        params.Retried,
		ForkedFrom:     params.ForkedFrom,
	})
	if err != nil {
		return err
	}
	page, next, err := s.Store.ListRuns(c.Request().Context(), filter,
		valueOr(params.Cursor, ""), valueOr(params.Limit, defaultRunsPerPage))
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, RunPage{Runs: convert(page, showRunSummary), NextCursor: orNull(next)})
}

// splitWait moves the wait of a request with a large body to after its run is stored, when that body can be let go.
func splitWait(c echo.Context, seconds *float64) (within, after time.Duration) {
	if shareOf(c).received > 0 {
		return 0, duration(valueOr(seconds, 0))
	}
	return duration(valueOr(seconds, 0)), 0
}

// waitUncharged leaves the run as it is if it cannot be read again: the caller must still learn that it exists.
func (s *server) waitUncharged(c echo.Context, run *journal.Run, wait time.Duration) {
	if shareOf(c).release(); wait > 0 && !run.Status.Terminal() {
		if latest, err := s.Engine.Await(c.Request().Context(), run.ID, wait); err == nil {
			*run = latest
		}
	}
}

// replyNewRun answers a request that made a run, or that found the one made by its earlier self.
func replyNewRun(c echo.Context, run *journal.Run, created bool) error {
	c.Response().Header().Set(echo.HeaderLocation, "/v1/runs/"+run.ID)
	return reply(c, createdOrOK(created), showRun(run))
}

func showRun(run *journal.Run) *Run {
	return &Run{RunSummary: showRunSummary(run), Result: run.Result}
}

func showRunSummary(run *journal.Run) RunSummary {
	summary := RunSummary{
		RunID:        run.ID,
		WorkflowName: run.Workflow,
		CodeVersion:  run.CodeVersion,
		Status:       RunStatus(run.Status),
		CreatedAt:    run.CreatedAt,
		FinishedAt:   timeOrNull(run.FinishedAt),
		Warnings:     convert(run.Warnings, showWarning),
		Labels:       run.Labels,
		ForkedFrom:   orNull(run.ForkedFrom),
		RetriedAs:    orNull(run.RetriedAs),
		ContinuedAs:  orNull(run.ContinuedAs),
		ParentRunID:  orNull(run.ParentRunID),
	}
	if run.Error != nil {
		summary.Error = &RunError{Type: run.Error.Type, Message: run.Error.Message, Stack: orNull(run.Error.Stack)}
	}
	return summary
}

func showWarning(warning *journal.Warning) Warning {
	return Warning{Code: warning.Code, TaskName: orNull(warning.TaskName), Message: warning.Message}
}
