package runs

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/internal/telemetry"
	"github.com/satay-go/satay/internal/webhook"
)

// report writes what a committed step has to say to the log, the metrics and the traces.
func (e *Engine) report(run *journal.Run, step *machine.Step) {
	if run.Status.Terminal() {
		e.opts.Metrics.RunFinished(run.Workflow, run.Status)
	}
	log := e.opts.Log
	if e.opts.Tracer != nil {
		if err := e.trace(run, step); err != nil {
			log.Warn("a span was left out of the trace", "run_id", run.ID, "error", err)
		}
	}
	for _, line := range step.Logs {
		var level slog.Level
		_ = level.UnmarshalText([]byte(line.Level)) // An unknown level stays "info".
		log.Log(e.alive, level, "workflow log", "run_id", run.ID, "workflow", run.Workflow, "text", e.logText(line.Args))
	}
	warn := func(runID string, warnings []journal.Warning) {
		for _, w := range warnings {
			log.Warn(w.Message, "run_id", runID, "code", w.Code, "task_name", w.TaskName)
		}
	}
	warn(run.ID, step.Warnings)
	for i := range step.Openings {
		warn(step.Openings[i].Run.ID, step.Openings[i].Run.Warnings)
	}
	for i := range step.Events {
		switch p := &step.Events[i].Payload; step.Events[i].Type {
		case journal.TaskAttemptFailed:
			if _, registered := e.opts.Catalog.Task(p.TaskName); registered { // A start can stub any name.
				e.opts.Metrics.AttemptFailed(p.TaskName)
			}
			log.Info("attempt failed", "run_id", run.ID, "identity", p.Identity, "attempt", p.Attempt,
				"error", p.Error.Type+": "+p.Error.Message)
		case journal.WorkflowResumed:
			e.opts.Metrics.RunResumed()
			log.Info("run resumed", "run_id", run.ID, "lost_attempts", len(p.Interrupted))
		case journal.WorkflowFailed:
			// The message is left out: workflow code may have put any value into it.
			log.Info("run failed", "run_id", run.ID, "workflow", run.Workflow, "error", p.Error.Type)
		case journal.WorkflowCancelled:
			if p.Error != nil {
				e.opts.Metrics.CancelledWithError(run.Workflow)
				log.Warn("run cancelled with an error, so its clean-up may be unfinished",
					"run_id", run.ID, "workflow", run.Workflow, "error", p.Error.Type)
			}
		default:
		}
	}
}

// metered is an Engine's options, with a store and a sender that count what passes through them.
type metered struct {
	Options
	Store  meteredStore
	Sender meteredSender
}

// meter takes a context that ends when the engine is closed.
func meter(alive context.Context, o *Options) metered {
	m := metered{Options: *o}
	if m.Metrics == nil {
		m.Metrics = telemetry.New()
	}
	meters := meters{alive: alive, metrics: m.Metrics, tracer: o.Tracer}
	m.Store, m.Sender = meteredStore{o.Store, meters}, meteredSender{o.Sender, o.Clock, meters}
	return m
}

type meters struct {
	alive   context.Context
	metrics *telemetry.Metrics
	tracer  *telemetry.Tracer // nil when tracing is off
}

// meteredStore times commits, and counts the runs that they create: starts, forks, children and continuations alike.
type meteredStore struct {
	*store.Store
	meters
}

func (s meteredStore) Commit(step *store.Step) error {
	if s.tracer != nil {
		if err := s.hangChildren(step); err != nil {
			return err
		}
	}
	began := time.Now()
	if err := s.Store.Commit(step); err != nil {
		if journal.Refused(err, journal.Unavailable) && !errors.Is(err, store.ErrNoRoom) {
			s.metrics.CommitFailed()
		}
		return err
	}
	s.metrics.Committed(time.Since(began))
	if step.Opening != nil {
		s.metrics.RunStarted(step.Opening.Run.Workflow)
	}
	for i := range step.Openings {
		s.metrics.RunStarted(step.Openings[i].Run.Workflow)
	}
	return nil
}

// meteredSender counts, times and traces attempts. Only a registered task reaches it, since a stub sends nothing.
type meteredSender struct {
	*webhook.Sender
	clock *clock.Clock
	meters
}

// Send takes a request that has its run's traceparent.
func (s meteredSender) Send(ctx context.Context, r *webhook.Request) journal.Outcome {
	if s.tracer == nil {
		outcome, _ := s.count(ctx, r)
		return outcome
	}
	run := telemetry.TracedRun{ID: r.RunID, Workflow: r.Workflow, Traceparent: r.Traceparent, Tracestate: r.Tracestate}
	span := s.tracer.StartAttempt(run, r.Identity.Name, r.Identity.String(), r.Attempt, s.clock.Now())
	r.Traceparent = span.Traceparent()
	outcome, how := s.count(ctx, r)
	if s.alive.Err() == nil { // If not, whoever resumes the run exports the attempt as lost.
		span.End(how, &outcome, s.clock.Now())
	}
	return outcome
}

func (s meteredSender) count(ctx context.Context, r *webhook.Request) (journal.Outcome, telemetry.Outcome) {
	attempt := s.metrics.BeginAttempt(r.Identity.Name)
	outcome, how := s.Sender.Send(ctx, r), telemetry.Completed
	switch {
	case ctx.Err() != nil:
		how = telemetry.Abandoned
	case outcome.Error != nil:
		how = telemetry.Failed
	case outcome.Accepted:
		how = telemetry.Accepted
	}
	attempt.End(how)
	return outcome, how
}

// logText joins the arguments of a console call, redacted. A string that holds JSON is redacted as well.
func (e *Engine) logText(args [][]byte) string {
	parts := make([]string, len(args))
	for i, arg := range args {
		var text string
		if len(arg) > 0 && arg[0] == '"' && json.Unmarshal(arg, &text) == nil {
			arg = []byte(text)
		}
		parts[i] = e.opts.Redactor.Text(string(arg))
	}
	return strings.Join(parts, " ")
}
