package machine

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
)

// Start is a request for a new run.
type Start struct {
	Workflow     string
	Input        json.RawMessage
	EffectSafety journal.EffectSafety
	// Keyed says that a repeated trigger would resolve to this same run.
	Keyed       bool
	Labels      map[string]string
	Stubs       map[string][]Stub
	ScheduledAt time.Time
	Traceparent string
	Tracestate  string
	// Settings are the workflow's, and may be nil.
	Settings *flow.Workflow
	Options  StartOptions
	Sharing  journal.Sharing
	// InputRedacted says that write redaction removed part of Input before it came here.
	InputRedacted bool
}

// NewRun writes the first event of the run that epoch names.
func NewRun(config *Config, s *Start, codeVersion string, epoch journal.Epoch, now time.Time) (*journal.NewRun, error) {
	created := journal.WorkflowCreated{
		WorkflowName: s.Workflow, CodeVersion: codeVersion, EffectSafety: s.EffectSafety, Keyed: s.Keyed,
		ScheduledAt: s.ScheduledAt, Traceparent: s.Traceparent, Tracestate: s.Tracestate,
	}
	if len(s.Stubs) > 0 {
		var entries []taskStubs
		for _, task := range slices.Sorted(maps.Keys(s.Stubs)) {
			entries = append(entries, taskStubs{task, s.Stubs[task]})
		}
		var err error
		created.StubsOnly = true
		if created.Stubs, err = journal.Marshal(entries); err != nil {
			return nil, err
		}
	}
	n := newRun(config, created, s.Input, epoch, now)
	if s.InputRedacted {
		n.Run.Warnings = []journal.Warning{redactedInput(epoch.RunID)}
	}
	n.Run.Labels = config.Values.RedactLabels(s.Labels)
	if n.Sharing = s.Sharing; s.Settings == nil {
		return n, nil
	}
	return n, config.ApplySettings(n, s.Settings, &s.Options)
}

// Renew takes the run of a start that joined another and is made again, perhaps long after. It gets this node's engine
// and a whole deadline. With what was left of its first, it could fail unbegun, and hold the events of later starts.
func Renew(n *journal.NewRun, settings *flow.Workflow) {
	created := journal.Created(n.Events)
	created.EngineVersion, created.DeadlineAt = EngineVersion, deadlineAt(created.Deadline, settings, n.Run.CreatedAt)
	n.Events[0].Body = created
}

// newRun makes every run that is no fork: a start's, a cron's, a child and a successor.
func newRun(
	config *Config, created journal.WorkflowCreated, input []byte, epoch journal.Epoch, now time.Time,
) *journal.NewRun {
	created.Nonce, epoch.Nonce = epoch.Nonce, ""
	created.EngineVersion, created.Epochs = EngineVersion, []journal.Epoch{epoch}
	created.Stubs = config.redactStubs(created.Stubs)
	n := &journal.NewRun{Run: journal.Run{
		ID: epoch.RunID, Workflow: created.WorkflowName, CodeVersion: created.CodeVersion, Status: journal.Running,
		CreatedAt: now,
	}}
	n.Events = []journal.Event{{Seq: 1, Time: now, Body: created, Value: journal.JSON(orNull(input))}}
	if config.Values.RedactEvent(&n.Events[0]) {
		n.Run.Warnings = []journal.Warning{redactedInput(epoch.RunID)}
	}
	if parent := created.Parent; parent != nil {
		n.Run.ParentRunID, n.Chain = parent.RunID, parent.ChildRunID
	}
	return n
}

func redactedInput(runID string) journal.Warning {
	return journal.Warning{
		Code: journal.WarnRedactedInput,
		Message: "write redaction removed part of the input of run " + runID + ", so its workflow sees a placeholder " +
			"there; give secrets to tasks through ${secret:NAME} headers instead",
	}
}
