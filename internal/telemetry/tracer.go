package telemetry

import (
	"context"
	"crypto/sha256"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/satay-go/satay/internal/journal"
)

const (
	runIDKey     = attribute.Key("satay.run_id")
	workflowKey  = attribute.Key("satay.workflow")
	statusKey    = attribute.Key("satay.status")
	taskKey      = attribute.Key("satay.task")
	attemptKey   = attribute.Key("satay.attempt")
	outcomeKey   = attribute.Key("satay.outcome")
	errorTypeKey = attribute.Key("error.type")
	httpCodeKey  = attribute.Key("http.response.status_code")
)

// Tracer makes a span for each run and each attempt. Their ids are derived from what they stand for, so any node can
// continue a trace without having seen its start. It is safe for concurrent use, and never waits for the collector.
//
// Spans hold names, run ids and the types of errors: no values, keys, URLs or messages.
type Tracer struct {
	provider *sdktrace.TracerProvider
	tracer   trace.Tracer
}

func newTracer(options ...sdktrace.TracerProviderOption) *Tracer {
	provider := sdktrace.NewTracerProvider(append(options, sdktrace.WithIDGenerator(derivedIDs{}))...)
	return &Tracer{provider: provider, tracer: provider.Tracer("github.com/satay-go/satay")}
}

// TracedRun is a run's place in a trace.
type TracedRun struct {
	ID, Workflow string
	// These are what the run was created with. With no Traceparent, the run is the root of its own trace.
	Traceparent, Tracestate string
}

// startRun opens the run's span, which is exported only if it is ended. The samplers decide by the parent and the
// trace id alone, so every call gives the same context.
func (t *Tracer) startRun(run TracedRun, options ...trace.SpanStartOption) trace.Span {
	ctx := trace.ContextWithRemoteSpanContext(withSpanSubject(run.ID), parse(run.Traceparent, run.Tracestate))
	_, span := t.tracer.Start(ctx, "run "+run.Workflow, options...)
	return span
}

// Below returns the traceparent for the children of the run's span.
func (t *Tracer) Below(run TracedRun) string { return format(t.startRun(run).SpanContext()) }

// RunEnded exports the span of a terminal run.
func (t *Tracer) RunEnded(run *journal.Run, created *journal.WorkflowCreated) {
	traced := TracedRun{run.ID, run.Workflow, created.Traceparent, created.Tracestate}
	span := t.startRun(traced, trace.WithTimestamp(run.CreatedAt))
	span.SetAttributes(runIDKey.String(run.ID), workflowKey.String(run.Workflow), statusKey.String(string(run.Status)))
	if run.Error != nil { // A cancelled run has one if its clean-up failed.
		fail(span, run.Error.Type)
	}
	span.End(trace.WithTimestamp(run.FinishedAt))
}

// AttemptSpan is exported once End or Lost is called.
type AttemptSpan struct{ span trace.Span }

// StartAttempt opens the span of an attempt. call is the call's identity.
func (t *Tracer) StartAttempt(run TracedRun, task, call string, attempt int, at time.Time) AttemptSpan {
	ctx := withSpanSubject(run.ID + "\x00" + call + "\x00" + strconv.Itoa(attempt))
	ctx = trace.ContextWithSpanContext(ctx, t.startRun(run).SpanContext())
	_, span := t.tracer.Start(ctx, "attempt "+task, trace.WithSpanKind(trace.SpanKindClient), trace.WithTimestamp(at))
	span.SetAttributes(
		runIDKey.String(run.ID), workflowKey.String(run.Workflow), taskKey.String(task), attemptKey.Int(attempt))
	return AttemptSpan{span}
}

// Traceparent is the header for the attempt's request.
func (a AttemptSpan) Traceparent() string { return format(a.span.SpanContext()) }

// End records how the request ended.
func (a AttemptSpan) End(how Outcome, outcome *journal.Outcome, at time.Time) {
	a.span.SetAttributes(outcomeKey.String(outcomeLabels[how]))
	if outcome.Status != 0 {
		a.span.SetAttributes(httpCodeKey.Int(outcome.Status))
	}
	if how == Failed {
		fail(a.span, outcome.Error.Type)
	}
	a.span.End(trace.WithTimestamp(at))
}

// Lost records that the node that made the attempt went away without its outcome.
func (a AttemptSpan) Lost(at time.Time) {
	a.span.SetAttributes(outcomeKey.String("lost"))
	a.span.SetStatus(codes.Error, "")
	a.span.End(trace.WithTimestamp(at))
}

func fail(span trace.Span, errorType string) {
	span.SetAttributes(errorTypeKey.String(errorType))
	span.SetStatus(codes.Error, "")
}

// derivedIDs takes a span's ids from the digest that withSpanSubject has put into its context.
type derivedIDs struct{}

type digestKey struct{}

func withSpanSubject(subject string) context.Context {
	return context.WithValue(context.Background(), digestKey{}, sha256.Sum256([]byte(subject)))
}

func (derivedIDs) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	digest, _ := ctx.Value(digestKey{}).([sha256.Size]byte)
	return trace.TraceID(digest[:16]), trace.SpanID(digest[16:24])
}

func (d derivedIDs) NewSpanID(ctx context.Context, _ trace.TraceID) trace.SpanID {
	_, id := d.NewIDs(ctx)
	return id
}
