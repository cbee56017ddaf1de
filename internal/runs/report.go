package runs

import (
	"context"
	"encoding/json"
	"log/slog"
	"strings"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/internal/telemetry"
	"github.com/satay-go/satay/internal/webhook"
)

// report writes what a committed step has to say to the log and the metrics.
func (e *Engine) report(run *journal.Run, step *machine.Step) {
	if run.Status.Terminal() {
		e.opts.Metrics.RunFinished(run.Workflow, run.Status)
	}
	log := e.opts.Log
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
			log.Info("attempt failed", "run_id", run.ID, "identity", p.Identity, "attempt", p.Attempt,
				"error", p.Error.Type+": "+p.Error.Message)
		case journal.WorkflowResumed:
			log.Info("run resumed", "run_id", run.ID, "lost_attempts", len(p.Interrupted))
		case journal.WorkflowFailed:
			// The message is left out: workflow code may have put any value into it.
			log.Info("run failed", "run_id", run.ID, "workflow", run.Workflow, "error", p.Error.Type)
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

func meter(o *Options) metered {
	m := metered{Options: *o}
	if m.Metrics == nil {
		m.Metrics = telemetry.New()
	}
	m.Store, m.Sender = meteredStore{o.Store, m.Metrics}, meteredSender{o.Sender, m.Metrics}
	return m
}

// meteredStore counts the runs that commits create: starts, forks, children and continuations alike.
type meteredStore struct {
	*store.Store
	metrics *telemetry.Metrics
}

func (s meteredStore) Commit(step *store.Step) error {
	if err := s.Store.Commit(step); err != nil {
		return err
	}
	if step.Opening != nil {
		s.metrics.RunStarted(step.Opening.Run.Workflow)
	}
	for i := range step.Openings {
		s.metrics.RunStarted(step.Openings[i].Run.Workflow)
	}
	return nil
}

// meteredSender counts and times attempts. Only a registered task reaches it, since a stub sends nothing.
type meteredSender struct {
	next    *webhook.Sender
	metrics *telemetry.Metrics
}

func (s meteredSender) Send(ctx context.Context, r *webhook.Request) journal.Outcome {
	attempt := s.metrics.BeginAttempt(r.Identity.Name)
	outcome := s.next.Send(ctx, r)
	switch {
	case ctx.Err() != nil:
		attempt.End(telemetry.Abandoned)
	case outcome.Error != nil:
		attempt.End(telemetry.Failed)
	default:
		attempt.End(telemetry.Completed)
	}
	return outcome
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
