package api

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/starts"
	"github.com/satay-go/satay/internal/telemetry"
)

const defaultRunsPerPage = 100

// Run is a run with its result.
type Run struct {
	RunSummary
	QueuedFor  *QueuedFor     `json:"queued_for"`
	Result     Value          `json:"result"`
	State      Value          `json:"state"`
	WaitingFor []AwaitedEvent `json:"waiting_for"`
	// These are only for a start that waited for the handler of its event.
	Reply      Value       `json:"reply,omitzero"`
	ReplyError *ReplyError `json:"reply_error,omitempty"`
}

func (s *server) StartRun(c echo.Context, params StartRunParams) error {
	var request struct {
		StartRunRequest
		Lane  textOrInteger       `json:"lane"`
		Event *eventRequest       `json:"event"`
		Stubs map[string]stubList `json:"stubs"`
	}
	if err := s.bind(c, &request); err != nil {
		return err
	}
	key, err := idempotencyKey(params.IdempotencyKey, request.IdempotencyKey)
	if err != nil {
		return err
	}
	stubs, err := s.engineStubs(request.Stubs)
	if err != nil {
		return err
	}
	if request.StartAt != nil && request.Delay != nil {
		return invalidf(`give either the field "start_at" or the field "delay", not both`)
	}
	if request.Input == nil {
		request.Input = journal.Null
	}
	wait := newWait(c, params.Wait, params.Follow)
	traceparent, tracestate := telemetry.TraceContext(c.Request().Header)
	start := starts.Request{
		Workflow:     request.Workflow,
		Input:        request.Input,
		CodeVersion:  valueOr(request.CodeVersion, ""),
		Key:          key,
		RunID:        valueOr(request.RunID, ""),
		EffectSafety: journal.EffectSafety(valueOr(request.EffectSafety, "")),
		Labels:       valueOr(request.Labels, nil),
		Stubs:        stubs,
		Options: starts.Options{
			Lane: string(request.Lane), Priority: valueOr(request.Priority, 0), Delay: valueOr(request.Delay, 0),
			StartAt: valueOr(request.StartAt, time.Time{}), Deadline: valueOr(request.Deadline, 0),
		},
		Message:     request.Event.message(),
		Wait:        wait.whileCreating,
		Traceparent: traceparent,
		Tracestate:  tracestate,
	}
	if start.Message != nil {
		return s.startWithEvent(c, &start, wait)
	}
	run, created, err := s.Starts.Start(c.Request().Context(), start)
	if err != nil {
		return err
	}
	return s.replyNewRun(c, &run, created, wait)
}

// startWithEvent waits for the handler of the start's event. If no handler takes that, it waits as any start does.
func (s *server) startWithEvent(c echo.Context, start *starts.Request, wait newRunWait) error {
	ctx := c.Request().Context()
	run, created, ticket, err := s.Starts.Ask(ctx, *start)
	if err != nil {
		return err
	}
	*start, wait.whileCreating = starts.Request{}, 0
	if bodyChargeOf(c).release(); wait.deadline.IsZero() {
		return s.replyNewRun(c, &run, created, wait)
	}
	answer, err := s.Signals.AwaitAnswer(ctx, ticket, run.ID, wait.deadline)
	if err != nil {
		return s.replyNewRun(c, &run, created, wait)
	}
	// The run that the start joined may have completed, so that the start has been made again.
	if earlier, err := s.Starts.Found(ctx, ticket); err == nil && earlier != nil {
		run = *earlier
	} else if holder, err := s.Store.Run(ctx, cmp.Or(answer.RunID, run.ID)); err == nil {
		run = holder
	}
	if dropped, ok := errors.AsType[*journal.Refusal](answer.Refusal); ok && dropped.Code == journal.EventDroppedError {
		answer.Reply = &journal.Event{Body: journal.EventHandled{Error: journal.Errorf(dropped.Code, "%s", dropped.Detail)}}
	}
	if answer.Reply == nil {
		return s.replyNewRun(c, &run, created, wait)
	}
	c.Response().Header().Set(echo.HeaderLocation, "/v1/runs/"+run.ID)
	if wait.follow {
		run, _ = s.Watchers.Follow(ctx, &run, time.Time{})
	}
	handled, err := s.showReply(c, answer.Reply)
	if err != nil {
		return err
	}
	shown, err := s.describeRun(c, &run)
	if err != nil {
		return err
	}
	shown.Reply, shown.ReplyError = handled.Reply, handled.Error
	return reply(c, createdOrOK(created), shown)
}

func (s *server) GetRun(c echo.Context, id RunID, _ GetRunParams) error {
	run, err := s.Store.Run(c.Request().Context(), id)
	if err != nil {
		return err
	}
	return s.replyRun(c, http.StatusOK, &run)
}

func (s *server) DeleteRun(c echo.Context, id RunID) error {
	if err := s.Store.DeleteRun(c.Request().Context(), id); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

func (s *server) GetRunResult(c echo.Context, id RunID, params GetRunResultParams) error {
	ctx, wait := c.Request().Context(), duration(valueOr(params.Wait, 0))
	deadline := time.Now().Add(wait)
	run, err := s.Watchers.Await(ctx, id, wait)
	if err == nil && valueOr(params.Follow, true) {
		run, err = s.Watchers.Follow(ctx, &run, deadline)
	}
	if err != nil {
		return err
	}
	if !run.Status.Terminal() {
		return s.replyRun(c, http.StatusAccepted, &run)
	}
	return s.replyRun(c, http.StatusOK, &run)
}

func (s *server) CancelRun(c echo.Context, id RunID, params CancelRunParams) error {
	var request CancelRunRequest
	if err := s.bind(c, &request); err != nil {
		return err
	}
	cancel := journal.Cancel{
		Reason: valueOr(request.Reason, ""), Graceful: valueOr(request.Graceful, false),
		UnlessCancelling: valueOr(request.UnlessCancelling, false),
	}
	run, err := s.Signals.Cancel(c.Request().Context(), id, cancel, valueOr(params.Follow, true))
	if err != nil {
		return err
	}
	return s.replyRun(c, http.StatusOK, &run)
}

func (s *server) ListRuns(c echo.Context, params ListRunsParams) error {
	filter, err := s.storeFilter(&RunFilter{
		Workflow:       params.Workflow,
		Status:         convert(valueOr(params.Status, nil), func(status *RunStatus) string { return string(*status) }),
		CodeVersion:    params.CodeVersion,
		ParentRunID:    params.ParentRunID,
		ID:             params.ID,
		Label:          valueOr(params.Label, nil),
		ErrorType:      params.ErrorType,
		FinishedAfter:  params.FinishedAfter,
		FinishedBefore: params.FinishedBefore,
		Retried:        params.Retried,
		ForkedFrom:     params.ForkedFrom,
		Lane:           params.Lane,
		QueuedTask:     params.QueuedTask,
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

// newRunWait is how a request that makes a run waits for it.
type newRunWait struct {
	// whileCreating is 0 for a request with a large body, which waits once its run is stored and the body can be let go.
	whileCreating time.Duration
	deadline      time.Time // zero if the request does not wait
	follow        bool
}

func newWait(c echo.Context, seconds *float64, follow *bool) (wait newRunWait) {
	if length := duration(valueOr(seconds, 0)); length > 0 {
		wait = newRunWait{whileCreating: length, deadline: time.Now().Add(length), follow: valueOr(follow, true)}
	}
	if bodyChargeOf(c).received > 0 {
		wait.whileCreating = 0
	}
	return wait
}

// replyNewRun answers a request that made a run, or that found the one made by its earlier self. Location names that
// run even when the answer is a later one of its chain, since that is the id which callers can keep using.
func (s *server) replyNewRun(c echo.Context, run *journal.Run, created bool, wait newRunWait) error {
	ctx, location := c.Request().Context(), "/v1/runs/"+run.ID
	bodyChargeOf(c).release()
	// A read that fails does not fail a request that made a run: the caller must still learn that it exists.
	if wait.whileCreating == 0 && !wait.deadline.IsZero() && !run.Status.Terminal() {
		if latest, err := s.Watchers.Await(ctx, run.ID, time.Until(wait.deadline)); err == nil {
			*run = latest
		}
	}
	if wait.follow && run.ContinuedAs != "" {
		last, err := s.Watchers.Follow(ctx, run, wait.deadline)
		if err != nil && !created {
			return err
		}
		*run = last
	}
	c.Response().Header().Set(echo.HeaderLocation, location)
	return s.replyRun(c, createdOrOK(created), run)
}

func (s *server) replyRun(c echo.Context, status int, run *journal.Run) error {
	shown, err := s.describeRun(c, run)
	if err != nil {
		return err
	}
	return reply(c, status, shown)
}

// describeRun reads all that is shown of one run.
func (s *server) describeRun(c echo.Context, run *journal.Run) (*Run, error) {
	var state journal.Event // A copy, since others who waited for the run may share its own.
	if run.State != nil {
		state = *run.State
	}
	if err := s.loadValues(c, &run.Result, &state.Value); err != nil {
		return nil, err
	}
	shown := s.showRun(run)
	shown.State = state.WithoutEchoes(s.Redactor).Value.Data
	if run.MayWait && !run.Status.Terminal() {
		awaited, err := s.Store.WaitingFor(c.Request().Context(), run.ID)
		if err != nil && c.Request().Method == http.MethodGet {
			return nil, err
		}
		for _, event := range awaited {
			shown.WaitingFor = append(shown.WaitingFor, AwaitedEvent{EventType: event.Type, Key: orNull(event.Key)})
		}
	}
	if run.Status == journal.Queued {
		// The caller must learn of a run that it has made even if this read fails.
		shown.QueuedFor, _ = s.queuedFor(c.Request().Context(), run.ID, journal.BeginItem)
		shown.QueuedFor = cmp.Or(shown.QueuedFor, &QueuedFor{Limit: QueueLimitTurn})
	}
	return shown, nil
}

// showRun takes a run whose result is loaded.
func (s *server) showRun(run *journal.Run) *Run {
	shown, echoes := *run, redaction.NewEchoes(run.Echoes)
	shown.Error = run.Error.WithoutEchoes(s.Redactor, echoes)
	return &Run{
		RunSummary: showRunSummary(&shown), Result: s.Redactor.WithoutEchoes(run.Result.Data, echoes),
		WaitingFor: []AwaitedEvent{},
	}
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
		Lane:         orNull(run.Lane),
		Cancelling:   run.Cancelling && !run.Status.Terminal(),
	}
	if p := run.Pause; p != nil {
		summary.Pause = &RunPause{Reason: p.Reason, Diverged: p.Diverged, PausedAt: p.At}
	}
	if e := run.Error; e != nil {
		summary.Error = &RunError{
			Type: e.Type, Message: e.Message, Stack: orNull(e.Stack), Cause: showError(e.Cause), Data: e.Data,
		}
	}
	return summary
}

func showWarning(warning *journal.Warning) Warning {
	return Warning{Code: warning.Code, TaskName: orNull(warning.TaskName), Message: warning.Message}
}
