package machine

import (
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// IncompatibleCodeError is the code of a refused upgrade.
const IncompatibleCodeError = "IncompatibleCodeError"

// Refusal gives why a run cannot be upgraded to the code that it was compared with, or nil.
func (c *Compared) Refusal() error {
	if c.Verdict == Same {
		return nil
	}
	return journal.Refuse(journal.Conflict, IncompatibleCodeError,
		"%s; the run keeps its code. Put the change behind ctx.patched, or let the run end as it is", c.Difference)
}

// Upgrade is a step that moves the run to other code. It must be the machine's first. If it is refused, the machine is
// unchanged. The run keeps its engine version, since that decides what its code computes.
//
// From then on, the whole journal is replayed under the new code.
func (m *Machine) Upgrade(now time.Time, codeVersion string, code Code) (Ready, error) {
	if codeVersion == m.run.CodeVersion {
		return m.Step(now), nil
	}
	if limit := m.config.Limits.Events; m.state.seq+1 >= int64(limit) {
		return Ready{}, journal.Refuse(journal.Conflict, journal.LimitExceededError,
			"the run has no room for another event under the limit of %d (--max-events)", limit)
	}
	events, unseen := m.replay.events(), m.behind || m.queued()
	compared := Compare(m.config, &Comparison{Own: m.replay.code, Other: code, Events: events, Behind: unseen})
	if err := compared.Refusal(); err != nil {
		return Ready{}, err
	}
	m.setTime(now)
	m.note(journal.WorkflowUpgraded{
		From: m.run.CodeVersion, CodeVersion: codeVersion, Patches: journal.ListPatches(compared.Patches),
	})
	m.run.CodeVersion, m.summary, m.replay.code, m.replay.patches = codeVersion, true, code, compared.Patches
	// The new code may listen to a wait that the old had left behind. A wait that is alone is always listened to.
	if !unseen && len(m.waits.unreviewed) > 0 && len(m.state.open) > 1 && m.sync() {
		m.reviewWaits()
	}
	return m.flush(), nil
}
