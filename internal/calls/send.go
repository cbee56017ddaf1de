// Package calls is what passes between a call and its handler: the request of each attempt, and the handler's
// callbacks. The HTTP itself is in package webhook.
package calls

import (
	"context"
	"strings"
	"time"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/cluster"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/runs"
	"github.com/satay-go/satay/internal/signals"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/internal/telemetry"
	"github.com/satay-go/satay/internal/values"
	"github.com/satay-go/satay/internal/webhook"
)

// Service implements runs.Sender. It is safe for concurrent use.
type Service struct {
	Webhook *webhook.Sender
	Store   *store.Store
	Catalog *catalog.Catalog
	Signals *signals.Service
	Cluster *cluster.Node
	Values  *values.Access
	Clock   *clock.Clock
	Metrics *telemetry.Metrics
	// Tracer exports spans. If it is nil, a run's traceparent goes to its handlers as it is.
	Tracer *telemetry.Tracer
	// CallbackKey signs callback URLs.
	CallbackKey []byte

	publicURL string
}

// SetPublicURL says where handlers reach the service. It must be called before any run takes a step.
func (s *Service) SetPublicURL(base string) { s.publicURL = strings.TrimRight(base, "/") }

// Send makes one attempt, counts it and traces it.
func (s *Service) Send(ctx context.Context, r *runs.Request) journal.Outcome {
	request := &webhook.Request{
		URL: r.Task.URL, Headers: r.Task.Headers, Timeout: time.Duration(r.Task.Timeout * float64(time.Second)),
		Method: r.Task.Method, Encoding: r.Task.Encoding, UsagePath: r.Task.UsagePath, SigningSecret: r.Task.SigningSecret,
		Arrays: r.Task.Arrays, Response: r.Task.Response, ModelPath: r.Task.ModelPath, OAuth2: r.Task.OAuth2, TLS: r.Task.TLS,
		Body: r.Body, Echoes: r.Echoes, IdempotencyKey: r.IdempotencyKey, RunID: r.RunID, Workflow: r.Workflow,
		Identity: r.Identity, Attempt: r.Number, Traceparent: r.Traceparent, Tracestate: r.Tracestate, Resend: r.Resend,
	}
	if r.Task.Mode == catalog.ModeCallback {
		request.CallbackURL = s.callbackURL(r.RunID, r.Nonce, r.Call)
	}
	var span telemetry.AttemptSpan
	if s.Tracer != nil {
		run := telemetry.TracedRun{ID: r.RunID, Workflow: r.Workflow, Traceparent: r.Traceparent, Tracestate: r.Tracestate}
		span = s.Tracer.StartAttempt(run, r.Identity.Name, r.Call, r.Number, s.Clock.Now())
		request.Traceparent = span.Traceparent()
	}
	counted := s.Metrics.BeginAttempt(r.Identity.Name)
	outcome, how := s.Webhook.Send(ctx, request), telemetry.Completed
	switch {
	case ctx.Err() != nil:
		how = telemetry.Abandoned
	case outcome.Error != nil:
		how = telemetry.Failed
	case outcome.Accepted:
		how = telemetry.Accepted
	}
	// The span of an attempt that a stop cuts short is left to whoever resumes the run, who exports it as lost.
	if counted.End(how); s.Tracer != nil && !runs.Closed(ctx) {
		span.End(how, &outcome, s.Clock.Now())
	}
	s.Cluster.HoldForEchoes(ctx, outcome.Echoed)
	return outcome
}
