// Package report tells the log, the metrics and the traces what steps have done.
package report

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/redaction"
	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/internal/telemetry"
)

// Reporter is safe for concurrent use.
type Reporter struct {
	Store    *store.Store
	Catalog  *catalog.Catalog
	Redactor *redaction.Redactor
	Log      *slog.Logger
	Metrics  *telemetry.Metrics
	// Tracer is nil when tracing is off.
	Tracer *telemetry.Tracer
}

// StepFaulted counts a step that the node could not decide.
func (r *Reporter) StepFaulted() { r.Metrics.StepFaulted() }

// Commit times a commit, and counts the runs that it created: starts, forks, children and successors alike.
func (r *Reporter) Commit(step *store.Step, took time.Duration, err error) {
	if err != nil {
		if journal.Refused(err, journal.Unavailable) && !errors.Is(err, store.ErrNoRoom) {
			r.Metrics.CommitFailed()
		}
		return
	}
	if r.Metrics.Committed(took); step.NewRun != nil && step.Placed.Stored() {
		r.Metrics.RunStarted(step.NewRun.Run.Workflow)
	}
	for i := range step.NewRuns {
		if step.NewRuns[i].Joins == "" {
			r.Metrics.RunStarted(step.NewRuns[i].Run.Workflow)
		}
	}
	if len(step.Messages) > 0 {
		r.Metrics.EventsSent(len(step.Messages))
	}
	if step.StartedAgain != "" {
		r.Metrics.RunStarted(step.Workflow)
	}
}

// Warn logs a run's new warnings.
func (r *Reporter) Warn(runID string, warnings []journal.Warning) {
	for _, w := range warnings {
		if r.Store.Encrypts() { // A message may quote a value, and the log is not encrypted.
			w.Message = "the run has a warning; read the run for its message"
		}
		r.Log.Warn(w.Message, "run_id", runID, "code", w.Code, "task_name", w.TaskName)
	}
}

// Step reports a step that has been committed. run is as it stands after that.
func (r *Reporter) Step(run *journal.Run, created *journal.WorkflowCreated, ready *machine.Ready) {
	if run.Status.Terminal() {
		r.Metrics.RunFinished(run.Workflow, run.Status)
	}
	if r.Tracer != nil {
		if err := r.trace(run, created, ready.Events); err != nil {
			r.Log.Warn("a span was left out of the trace", "run_id", run.ID, "error", err)
		}
	}
	for _, line := range ready.Logs {
		var level slog.Level
		_ = level.UnmarshalText([]byte(line.Level)) // An unknown level stays "info".
		r.Log.Log(context.Background(), level, "workflow log", "run_id", run.ID, "workflow", run.Workflow,
			"text", r.logText(line.Args))
	}
	r.Warn(run.ID, ready.Warnings)
	for _, w := range ready.Warnings {
		if w.Code == journal.WarnMissingFailureHandler {
			r.Metrics.FailureHandlerMissing(run.Workflow)
		}
	}
	for i := range ready.NewRuns {
		r.Warn(ready.NewRuns[i].Run.ID, ready.NewRuns[i].Run.Warnings)
	}
	for i := range ready.Events {
		r.event(run, ready.Events[i].Body)
	}
}

func (r *Reporter) event(run *journal.Run, body journal.Body) {
	switch b := body.(type) {
	case journal.TaskAttemptFailed:
		if _, registered := r.Catalog.Task(b.TaskName); registered { // A start can stub any name.
			r.Metrics.AttemptFailed(b.TaskName)
		}
		cause := b.Error.Type
		if !r.Store.Encrypts() {
			cause += ": " + b.Error.Message
		}
		r.Log.Info("attempt failed", "run_id", run.ID, "identity", b.Identity, "attempt", b.Attempt, "error", cause)
	case journal.WorkflowResumed:
		r.Metrics.RunResumed()
		r.Log.Info("run resumed", "run_id", run.ID, "lost_attempts", len(b.Interrupted))
	case journal.WorkflowPaused:
		if b.Diverged {
			r.Log.Error("run paused, because a replay parted from its journal", "run_id", run.ID, "workflow", run.Workflow)
		} else {
			r.Log.Info("run paused", "run_id", run.ID, "workflow", run.Workflow)
		}
	case journal.WorkflowUpgraded:
		r.Log.Info("run upgraded", "run_id", run.ID, "workflow", run.Workflow, "from", b.From, "to", b.CodeVersion)
	case journal.WorkflowFailed:
		// The message is left out: workflow code may have put any value into it.
		r.Log.Info("run failed", "run_id", run.ID, "workflow", run.Workflow, "error", b.Error.Type)
	case journal.WorkflowCancelled:
		if b.Error != nil {
			r.Metrics.CancelledWithError(run.Workflow)
			r.Log.Warn("run cancelled with an error, so its clean-up may be unfinished",
				"run_id", run.ID, "workflow", run.Workflow, "error", b.Error.Type)
		}
	}
}

// logText joins the arguments of a console call, redacted. A string that holds JSON is redacted as well.
func (r *Reporter) logText(args [][]byte) string {
	parts := make([]string, len(args))
	for i, arg := range args {
		var text string
		if len(arg) > 0 && arg[0] == '"' && json.Unmarshal(arg, &text) == nil {
			arg = []byte(text)
		}
		parts[i] = r.Redactor.Text(string(arg))
	}
	return strings.Join(parts, " ")
}
