package store

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/satay-go/satay/internal/journal"
)

// Every run is stored by insertRun and then linkRun, whether it is a step's own NewRun or one of its NewRuns.

// FirstVersion gives a version for a new run. It is random so that a step decided for a deleted run cannot match a
// later run of the same id.
func FirstVersion() int64 { return rand.Int64N(1 << 62) }

// insertRun adds a run's row, as it stands after the step first. With inserted, a run whose id or start key is taken
// is passed over and not counted there. Without, it fails the transaction.
func (b *batch) insertRun(n *journal.NewRun, first *Step, inserted *int64) {
	const insert = `
		INSERT INTO runs (run_id, workflow, code_version, engine, status, version, last_seq, owner, in_flight, created_at,
			start_key, fingerprint, forked_from, parent_run_id, chain, labels, warnings)
		VALUES (?, ?, ?, ?, 'running', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`
	query, run := insert, &n.Run
	if inserted != nil {
		query = insert + ` ON CONFLICT DO NOTHING`
	}
	b.count(inserted, query,
		run.ID, run.Workflow, run.CodeVersion, journal.Created(n.Events).EngineVersion, first.Version+1, first.LastSeq,
		b.owner(first), first.InFlight, run.CreatedAt.UnixMicro(), orNull(n.StartKey), orNull(n.Fingerprint),
		orNull(run.ForkedFrom), orNull(run.ParentRunID), orNull(n.Chain), jsonColumn(run.Labels, len(run.Labels) == 0),
		jsonColumn(run.Warnings, len(run.Warnings) == 0))
}

// linkRun stores a new run's labels. A retry is also recorded in its source, whose unread messages it takes over.
func (b *batch) linkRun(n *journal.NewRun) {
	run := &n.Run
	if n.RetryOf != "" {
		b.queue(`UPDATE runs SET retried_as = ? WHERE run_id = ?`, run.ID, n.RetryOf)
		b.moveMessages(n.RetryOf, run.ID)
		scope := cmp.Or(n.Chain, run.ID)
		b.queue(`
			UPDATE receipts SET scope = ?
			WHERE scope = (SELECT coalesce(chain, run_id) FROM runs WHERE run_id = ? AND continued_as IS NULL)
				AND key NOT IN (SELECT key FROM receipts WHERE scope = ?)`, scope, n.RetryOf, scope)
	}
	for name, value := range run.Labels {
		b.queue(`INSERT INTO labels (name, value, position) SELECT ?, ?, position FROM runs WHERE run_id = ?`,
			name, value, run.ID)
	}
}

// startDescendant stores a child or a successor of the step's run. A successor gets the run's unread messages.
func (b *batch) startDescendant(step *Step, n *journal.NewRun) {
	b.insertRun(n, &Step{Version: FirstVersion(), LastSeq: int64(len(n.Events))}, nil)
	continues := step.Summary != nil && step.Summary.ContinuedAs == n.Run.ID
	if continues {
		b.handOverInbox(step.RunID, n.Run.ID) // First, so that the messages of a run that it retries go to the same inbox.
	}
	b.linkRun(n)
	if continues {
		b.queue(`UPDATE runs SET chain = ? WHERE run_id = ?`, n.Chain, step.RunID)
		b.queue(`UPDATE receipts SET scope = ? WHERE scope = ?`, n.Chain, step.RunID)
	}
}

// retried lists the runs that the step makes retries of.
func (step *Step) retried() (runIDs []string) {
	if step.NewRun != nil && step.NewRun.RetryOf != "" {
		runIDs = append(runIDs, step.NewRun.RetryOf)
	}
	for i := range step.NewRuns {
		if source := step.NewRuns[i].RetryOf; source != "" {
			runIDs = append(runIDs, source)
		}
	}
	return runIDs
}

// retriesAllow checks that no run is retried a second time, be it by itself or as a child.
func (b *batch) retriesAllow(step *Step) bool {
	for _, runID := range step.retried() {
		var free bool
		err := b.get(&free, `SELECT retried_as IS NULL FROM runs WHERE run_id = ?`, runID)
		if err != nil || !free || slices.Contains(b.retried, runID) {
			return false
		}
	}
	b.retried = append(b.retried, step.retried()...)
	return true
}
