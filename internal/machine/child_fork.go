package machine

import (
	"github.com/satay-go/satay/internal/journal"
)

// ChildFork is a child or successor of a fork whose twin is another run. It is started as a fork of that run, so that
// what the twin achieved, and the keys that it sent, carry over too.
type ChildFork struct {
	// Index is its place in the step's NewRuns, where it stands as a plain new run.
	Index int
	// Source is the twin's run id.
	Source                                    string
	SameInput, ReuseKeys, ReuseResults, Retry bool
	Harmless                                  []string
}

// forkNextRun makes the next of the NewRuns a ChildFork, if this fork reuses anything. It reports whether the run goes
// on.
func (m *Machine) forkNextRun(twinRunID string, sameInput bool) bool {
	fork := &m.state.fork
	if fork.Retry {
		// Two runs on one child's work would each make the calls that are left, under keys of their own.
		if busy := m.env.Busy(twinRunID); busy != "" {
			m.fail(journal.Errorf(journal.ChildBusyError, "%s", BusyDetail(busy)), "")
			return false
		}
	}
	if fork.ReuseKeys || fork.ReuseResults {
		m.ready.ChildForks = append(m.ready.ChildForks, ChildFork{
			Index: len(m.ready.NewRuns), Source: twinRunID, SameInput: sameInput, ReuseKeys: fork.ReuseKeys,
			ReuseResults: fork.ReuseResults, Retry: fork.Retry, Harmless: fork.Harmless,
		})
	}
	return true
}

// BusyDetail says what to do about a retry that would repeat the work of a live run.
func BusyDetail(runID string) string {
	return "run " + runID + " is still doing work that this retry would do again; wait for it or cancel it, then retry"
}
