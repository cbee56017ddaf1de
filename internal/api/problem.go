package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/recovery"
)

// The codes of the problems that arise in HTTP itself. Other packages bring their own in a journal.Refusal.
const (
	codeMalformed           = "MalformedRequestError"
	codeUnauthorized        = "UnauthorizedError"
	codeForbidden           = "ForbiddenError"
	codeUnknownRoute        = "UnknownRouteError"
	codeUnknownCall         = "UnknownCallError"
	codeMethodNotAllowed    = "MethodNotAllowedError"
	codeUnsupportedEncoding = "UnsupportedEncodingError"
	codeInternal            = "InternalError"
	codeUnavailable         = "UnavailableError"
)

const (
	problemType       = "application/problem+json"
	retryAfterSeconds = "1"
)

var refusalStatus = map[journal.Class]int{
	journal.Invalid:     http.StatusUnprocessableEntity,
	journal.NotFound:    http.StatusNotFound,
	journal.Conflict:    http.StatusConflict,
	journal.TooLarge:    http.StatusRequestEntityTooLarge,
	journal.Unavailable: http.StatusServiceUnavailable,
	journal.Damaged:     http.StatusInternalServerError,
}

func (p *Problem) Error() string { return p.Detail }

// problemf makes an error that is sent as it is, so its arguments must not hold a submitted value.
func problemf(status int, code, format string, args ...any) *Problem {
	return &Problem{
		Type:   "about:blank",
		Title:  http.StatusText(status),
		Status: status,
		Code:   code,
		Detail: fmt.Sprintf(format, args...),
	}
}

// invalidf refuses a request that is well-formed but wrong.
func invalidf(format string, args ...any) *Problem {
	return problemf(http.StatusUnprocessableEntity, journal.ValidationError, format, args...)
}

// malformedf refuses a request that cannot be read.
func malformedf(format string, args ...any) *Problem {
	return problemf(http.StatusBadRequest, codeMalformed, format, args...)
}

// writeProblem replaces whatever the handler has written with the problem for err.
func (s *server) writeProblem(c echo.Context, out *redactingWriter, err error) {
	problem, cause := explain(c, err)
	if cause != nil {
		s.Log.Error("request failed",
			"method", c.Request().Method, "route", c.Path(), "status", problem.Status, "error", cause.Error())
	}
	if !out.discard() {
		return
	}
	if hidesOutage(c, problem) {
		beginFeed(out)
		return
	}
	out.Header().Set(echo.HeaderContentType, problemType)
	if problem.Status == http.StatusServiceUnavailable {
		out.Header().Set(echo.HeaderRetryAfter, retryAfterSeconds)
	}
	out.WriteHeader(problem.Status)
	// A Problem holds no value of a user, and out only appends to memory.
	body, _ := encode(problem)
	_, _ = out.Write(body)
}

// explain splits an error into what the caller is told, and the cause, if any, that only the log may have.
func explain(c echo.Context, err error) (problem *Problem, cause error) {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem, nil
	}
	if errors.Is(err, context.Canceled) && c.Request().Context().Err() != nil {
		return problemf(http.StatusServiceUnavailable, codeUnavailable, "the request was cut short; send it again"), nil
	}
	if refusal, ok := errors.AsType[*journal.Refusal](err); ok {
		problem := problemf(refusalStatus[refusal.Class], refusal.Code, "%s", refusal.Detail)
		if planned, ok := errors.AsType[*recovery.PlanRefusal](err); ok {
			problem.Cut, problem.WouldSend, problem.MaySend = showPlan(planned.Plan)
		}
		return problem, refusal.Cause
	}
	// The messages of the router and of the generated code quote what was submitted, so only their status is used.
	if routing, ok := errors.AsType[*echo.HTTPError](err); ok {
		switch routing.Code {
		case http.StatusNotFound:
			return problemf(routing.Code, codeUnknownRoute, "no route has this path; /docs lists the routes"), nil
		case http.StatusMethodNotAllowed:
			return problemf(routing.Code, codeMethodNotAllowed, "this path does not take this method; use one of %s",
				c.Response().Header().Get(echo.HeaderAllow)), nil
		case http.StatusBadRequest:
			return malformedf("a parameter cannot be read; /docs gives the form of each"), nil
		}
	}
	return problemf(http.StatusInternalServerError, codeInternal,
		"the service met an unexpected fault; its log has the cause"), err
}
