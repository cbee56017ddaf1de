package runs

import (
	"encoding/json"
	"log/slog"
	"strings"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
)

// report writes what a committed step has to say to the log.
func (e *Engine) report(run *journal.Run, step *machine.Step) {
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

// logText joins the arguments of a console call, redacted. A string that holds JSON is redacted as well.
func (e *Engine) logText(args [][]byte) string {
	parts := make([]string, len(args))
	for i, arg := range args {
		var text string
		if len(arg) > 0 && arg[0] == '"' && json.Unmarshal(arg, &text) == nil {
			arg = []byte(text)
		}
		arg, _ = e.opts.Redactor.Value(arg)
		parts[i] = string(arg)
	}
	return strings.Join(parts, " ")
}
