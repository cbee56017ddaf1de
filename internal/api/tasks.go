package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/webhook"
)

func (s *server) PutTask(c echo.Context, name Name) error {
	var request PutTaskRequest
	if err := s.bind(c, &request); err != nil {
		return err
	}
	if err := checkSameName(request.Name, name); err != nil {
		return err
	}
	created, err := s.Catalog.PutTask(c.Request().Context(), request.task(name))
	if err != nil {
		return err
	}
	return s.replyTask(c, createdOrOK(created), name)
}

func (s *server) GetTask(c echo.Context, name Name) error {
	return s.replyTask(c, http.StatusOK, name)
}

func (s *server) DeleteTask(c echo.Context, name Name) error {
	if err := s.Catalog.DeleteTask(c.Request().Context(), name); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

func (s *server) ListTasks(c echo.Context) error {
	return reply(c, http.StatusOK, TaskList{Tasks: convert(s.Catalog.ShownTasks(), showTask)})
}

func (s *server) PauseTask(c echo.Context, name Name) error { return s.setPaused(c, name, true) }

func (s *server) ResumeTask(c echo.Context, name Name) error { return s.setPaused(c, name, false) }

func (s *server) setPaused(c echo.Context, name string, paused bool) error {
	if err := s.Catalog.SetPaused(c.Request().Context(), name, paused); err != nil {
		return err
	}
	return s.replyTask(c, http.StatusOK, name)
}

// checkSameName refuses a body that was read from one definition and is being put to another.
func checkSameName(field *string, path string) error {
	if field != nil && *field != path {
		return invalidf(`field "name" differs from the name in the path; leave it out, or make them the same`)
	}
	return nil
}

func (r *PutTaskRequest) task(name string) catalog.Task {
	task := catalog.NewTask(name)
	backoff := valueOr(r.Backoff, BackoffRequest{})
	task.URL = r.URL
	task.Retries = valueOr(r.Retries, task.Retries)
	task.Timeout = valueOr(r.Timeout, task.Timeout)
	task.BackoffBase = valueOr(backoff.Base, task.BackoffBase)
	task.BackoffCap = valueOr(backoff.Cap, task.BackoffCap)
	task.NoRetryStatuses = valueOr(r.NoRetryStatuses, task.NoRetryStatuses)
	task.SideEffect = valueOr(r.SideEffect, task.SideEffect)
	task.Idempotent = valueOr(r.Idempotent, task.Idempotent)
	task.Headers = valueOr(r.Headers, task.Headers)
	task.Method = string(valueOr(r.Method, TaskMethod(task.Method)))
	task.Encoding = string(valueOr(r.Encoding, TaskEncoding(task.Encoding)))
	task.UsagePath = valueOr(r.UsagePath, task.UsagePath)
	task.ModelPath = valueOr(r.ModelPath, task.ModelPath)
	task.Arrays = string(valueOr(r.Arrays, TaskArrays(task.Arrays)))
	task.Response = string(valueOr(r.Response, TaskResponse(task.Response)))
	if r.Auth != nil {
		o := r.Auth.Oauth2
		task.OAuth2 = &webhook.OAuth2{
			TokenURL: o.TokenURL, ClientID: o.ClientID, ClientSecret: o.ClientSecret, Scope: valueOr(o.Scope, ""),
		}
	}
	if r.TLS != nil {
		task.TLS = &webhook.TLS{CA: valueOr(r.TLS.Ca, ""), Cert: valueOr(r.TLS.Cert, ""), Key: valueOr(r.TLS.Key, "")}
	}
	task.SigningSecret = valueOr(r.SigningSecret, task.SigningSecret)
	task.Mode = string(valueOr(r.Mode, TaskMode(task.Mode)))
	task.HeartbeatTimeout = valueOr(r.HeartbeatTimeout, task.HeartbeatTimeout)
	task.Concurrency = valueOr(r.Concurrency, task.Concurrency)
	task.Rate = valueOr(r.Rate, task.Rate)
	task.Lane = flow.Template(valueOr(r.Lane, ""))
	task.LaneConcurrency = valueOr(r.LaneConcurrency, task.LaneConcurrency)
	task.LaneRate = valueOr(r.LaneRate, task.LaneRate)
	task.RetryFor = valueOr(r.RetryFor, task.RetryFor)
	task.Breaker = r.Breaker.breaker()
	task.Paused, task.KeepPaused = valueOr(r.Paused, false), r.Paused == nil
	return task
}

func (s *server) replyTask(c echo.Context, status int, name string) error {
	task, err := s.Catalog.ShownTask(name)
	if err != nil {
		return err
	}
	return reply(c, status, showTask(&task))
}

// showTask takes a task whose credentials the catalog has masked.
func showTask(task *catalog.Task) Task {
	return Task{
		Name:             task.Name,
		URL:              task.URL,
		Retries:          task.Retries,
		Timeout:          task.Timeout,
		Backoff:          Backoff{Base: task.BackoffBase, Cap: task.BackoffCap},
		NoRetryStatuses:  task.NoRetryStatuses,
		SideEffect:       task.SideEffect,
		Idempotent:       task.Idempotent,
		Headers:          task.Headers,
		Method:           TaskMethod(task.Method),
		Encoding:         TaskEncoding(task.Encoding),
		UsagePath:        orNull(task.UsagePath),
		ModelPath:        orNull(task.ModelPath),
		Arrays:           TaskArrays(task.Arrays),
		Response:         TaskResponse(task.Response),
		Auth:             showAuth(task.OAuth2),
		TLS:              showTLS(task.TLS),
		SigningSecret:    orNull(task.SigningSecret),
		Mode:             TaskMode(task.Mode),
		HeartbeatTimeout: orNull(task.HeartbeatTimeout),
		Concurrency:      orNull(task.Concurrency),
		Rate:             orNull(task.Rate),
		Lane:             orNull(string(task.Lane)),
		LaneConcurrency:  orNull(task.LaneConcurrency),
		LaneRate:         orNull(task.LaneRate),
		RetryFor:         orNull(task.RetryFor),
		Breaker:          showBreaker(task.Breaker),
		Paused:           task.Paused,
	}
}

func showAuth(o *webhook.OAuth2) *TaskAuth {
	if o == nil {
		return nil
	}
	return &TaskAuth{Oauth2: TaskOAuth2{
		TokenURL: o.TokenURL, ClientID: o.ClientID, ClientSecret: o.ClientSecret, Scope: orNull(o.Scope),
	}}
}

func showTLS(t *webhook.TLS) *TaskTLS {
	if t == nil {
		return nil
	}
	return &TaskTLS{Ca: orNull(t.CA), Cert: orNull(t.Cert), Key: orNull(t.Key)}
}
