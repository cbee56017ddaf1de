package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/views"
)

func (s *server) GetRunCall(c echo.Context, id RunID, identity string, _ GetRunCallParams) error {
	events, err := s.Store.CallEvents(c.Request().Context(), id, identity)
	for i := 0; i < len(events) && err == nil; i++ {
		if events[i].Identity() != "" {
			err = s.loadValues(c, &events[i].Value)
		}
	}
	if err != nil {
		return err
	}
	echoes := journal.EchoesOf(events)
	s.hideEchoes(events)
	call, ok := views.Call(identity, events)
	if !ok {
		return problemf(http.StatusNotFound, codeUnknownCall, "the run has made no call with this identity; "+
			"write it as TASK:ORDINAL or TASK:key:KEY, as the run's events do")
	}
	queuedFor, err := s.queuedFor(c.Request().Context(), id, identity)
	if err != nil {
		return err
	}
	progress, err := s.Store.CallProgress(c.Request().Context(), id, identity)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, Call{
		Progress:       s.Redactor.WithoutEchoes(progress, echoes),
		Lane:           orNull(call.Lane),
		QueuedFor:      queuedFor,
		Identity:       call.Identity,
		TaskName:       call.Name,
		Ordinal:        call.Ordinal,
		Key:            orNull(call.Key),
		Status:         CallStatus(call.Status),
		Input:          call.Input.Data,
		Output:         call.Output.Data,
		Error:          showError(call.Error),
		IdempotencyKey: call.IdempotencyKey,
		Reused:         call.Reused,
		Attempts:       convert(call.Attempts, showAttempt),
		Usage:          call.Usage,
	})
}

func showAttempt(attempt *views.Attempt) Attempt {
	shown := Attempt{
		Attempt:    attempt.Attempt,
		Outcome:    AttemptOutcome(attempt.Outcome),
		StartedAt:  attempt.StartedAt,
		AcceptedAt: timeOrNull(attempt.AcceptedAt),
		FinishedAt: timeOrNull(attempt.FinishedAt),
		Error:      showError(attempt.Error),
		Status:     orNull(attempt.Status),
		Body:       attempt.Body.Data,
		NextDelay:  attempt.NextDelay,
		Usage:      attempt.Usage,
	}
	if shown.Usage == nil {
		shown.Usage = Usage("[]")
	}
	return shown
}

func showError(failure *journal.Error) *ErrorDetail {
	if failure == nil {
		return nil
	}
	return &ErrorDetail{
		Type: failure.Type, Message: failure.Message, Stack: orNull(failure.Stack),
		Cause: showError(failure.Cause), Data: failure.Data,
	}
}
