package machine

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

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
	// InputRedacted says that write redaction removed part of Input before it came here.
	InputRedacted bool
}

// Open writes the first event of the run that epoch names.
func Open(config *Config, s *Start, codeVersion string, epoch journal.Epoch, now time.Time) (*journal.Opening, error) {
	created := journal.Payload{
		WorkflowName: s.Workflow, CodeVersion: codeVersion, EffectSafety: s.EffectSafety, Keyed: s.Keyed,
		ScheduledAt: s.ScheduledAt, Traceparent: s.Traceparent, Tracestate: s.Tracestate,
	}
	if len(s.Stubs) > 0 {
		var entries []taskStubs
		for _, task := range slices.Sorted(maps.Keys(s.Stubs)) {
			entries = append(entries, taskStubs{task, s.Stubs[task]})
		}
		var err error
		if created.Stubs, err = journal.Marshal(entries); err != nil {
			return nil, err
		}
	}
	o := opening(config, &created, s.Input, epoch, now)
	if s.InputRedacted {
		o.Run.Warnings = []journal.Warning{redactedInput(epoch.RunID)}
	}
	o.Run.Labels = config.scrubLabels(s.Labels)
	return o, nil
}

func opening(
	config *Config, created *journal.Payload, input []byte, epoch journal.Epoch, now time.Time,
) *journal.Opening {
	created.Nonce, epoch.Nonce = epoch.Nonce, ""
	created.EngineVersion, created.Epochs = EngineVersion, []journal.Epoch{epoch}
	created.Stubs = config.scrubStubs(created.Stubs)
	o := &journal.Opening{Run: journal.Run{
		ID: epoch.RunID, Workflow: created.WorkflowName, CodeVersion: created.CodeVersion, Status: journal.Running,
		CreatedAt: now,
	}}
	input, redacted := config.scrub(orNull(input))
	if redacted {
		o.Run.Warnings = []journal.Warning{redactedInput(epoch.RunID)}
	}
	o.Events = []journal.Event{{Seq: 1, Type: journal.WorkflowCreated, Time: now, Payload: *created, Value: input}}
	if parent := created.Parent; parent != nil {
		o.Run.ParentRunID, o.Chain = parent.RunID, parent.ChildRunID
	}
	return o
}

func redactedInput(runID string) journal.Warning {
	return journal.Warning{
		Code: journal.WarnRedactedInput,
		Message: "write redaction removed part of the input of run " + runID + ", so its workflow sees a placeholder " +
			"there; give secrets to tasks through ${secret:NAME} headers instead",
	}
}

// Fingerprint tells apart two requests that have the same key. It sees only what would be stored of their values.
func Fingerprint(config *Config, settings string, value json.RawMessage) string {
	stored, _ := config.scrub(orNull(value))
	return journal.Digest(settings, journal.Fingerprint(stored))
}
