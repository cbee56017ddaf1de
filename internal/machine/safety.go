package machine

import (
	"fmt"

	"github.com/satay-go/satay/internal/journal"
)

// bothHalves ends each message about effect safety, since either half alone still lets an effect happen twice.
const bothHalves = "Key the effect: make the handler dedupe on its Idempotency-Key header and set idempotent: true " +
	"on the task. Key the start: send an Idempotency-Key or a run_id, so that a repeated trigger is the same run."

// vetCall gives the warnings that a call of this task deserves, and the error if it must not be made at all.
func (m *Machine) vetCall(task string) *journal.Error {
	policy, _ := m.env.Task(task)
	mode := m.state.created.EffectSafety
	switch {
	case mode == journal.SafetyOff || !policy.SideEffect:
	case !policy.Idempotent && (policy.Retries > 0 || policy.RetryFor > 0 || policy.MaxHold > 0):
		message := func() string {
			return fmt.Sprintf("task %s has a side effect and retries but is not idempotent, so a retry may repeat "+
				"the effect. %s", task, bothHalves)
		}
		if mode == journal.SafetyStrict {
			return &journal.Error{Type: journal.EffectSafetyError, Message: message()}
		}
		m.warn(journal.WarnUnguardedSideEffect, task, message)
	case policy.Idempotent && !m.state.created.Keyed:
		m.warn(journal.WarnUnkeyedTrigger, task, func() string {
			return fmt.Sprintf("task %s has a side effect and this run was started without a key, so a second "+
				"trigger would be a new run with new keys and repeat the effect. %s", task, bothHalves)
		})
	}
	return nil
}
