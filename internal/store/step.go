package store

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/satay-go/satay/internal/journal"
)

// FirstVersion gives a version for a new run. It is random so that a step decided for a deleted run cannot match a
// later run of the same id.
func FirstVersion() int64 { return rand.Int64N(1 << 62) }

// ours holds for a row of runs that has no owner but the node in its argument. A node that has left owns nothing.
const ours = `(owner IS NULL OR owner = ? OR NOT EXISTS (SELECT 1 FROM nodes WHERE node_id = owner))`

// guard sets guarded to 1, by the next sync, if the step may be written. If not, it changes nothing.
func (b *batch) guard(step *Step, guarded *int64) {
	var owner any
	if step.Owned {
		owner = b.node
	}
	switch o := step.Opening; {
	case !b.retriesAllow(step) || !b.inboxAllows(step):
	case o != nil:
		b.count(guarded, insertRun+` ON CONFLICT DO NOTHING`, runValues(o, step.Version+1, step.LastSeq, owner)...)
	case !step.guardSummarises():
		b.count(guarded, `UPDATE runs SET `+stepGuarded,
			step.LastSeq, owner, step.Crashes, step.Strikes, step.RunID, step.Version, b.node)
	default:
		b.count(guarded, `UPDATE runs SET `+summaryColumns+`, `+stepGuarded, summaryValues(step.Summary,
			step.LastSeq, owner, step.Crashes, step.Strikes, step.RunID, step.Version, b.node)...)
	}
}

const stepGuarded = `version = version + 1, last_seq = ?, owner = ?, crashes = ?, strikes = ?
	WHERE run_id = ? AND version = ? AND ` + ours

// guardSummarises reports whether the guard's statement writes the summary too. A run that is continued must not end
// before its successor exists, or a cancel from another step of the batch would find neither.
func (step *Step) guardSummarises() bool {
	return step.Summary != nil && step.Opening == nil && step.Summary.ContinuedAs == ""
}

// retried lists the runs that the step makes retries of.
func (step *Step) retried() (runIDs []string) {
	if step.Opening != nil && step.Opening.RetryOf != "" {
		runIDs = append(runIDs, step.Opening.RetryOf)
	}
	for i := range step.Openings {
		if source := step.Openings[i].RetryOf; source != "" {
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

const insertRun = `
	INSERT INTO runs (run_id, workflow, code_version, engine, status, version, last_seq, owner, created_at,
		start_key, fingerprint, forked_from, parent_run_id, chain, labels, warnings)
	VALUES (?, ?, ?, ?, 'running', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`

func runValues(o *journal.Opening, version, lastSeq int64, owner any) []any {
	run := &o.Run
	return []any{
		run.ID, run.Workflow, run.CodeVersion, o.Events[0].Payload.EngineVersion, version, lastSeq, owner,
		run.CreatedAt.UnixMicro(), orNull(o.StartKey), orNull(o.Fingerprint), orNull(run.ForkedFrom),
		orNull(run.ParentRunID), orNull(o.Chain), jsonColumn(run.Labels, len(run.Labels) == 0),
		jsonColumn(run.Warnings, len(run.Warnings) == 0),
	}
}

// step writes a step whose guard has held.
func (b *batch) step(step *Step, rows *stepRows) {
	b.events = append(b.events, rows.events...)
	b.work = append(b.work, rows.work...)
	for _, blob := range rows.blobs {
		b.putBlob(blob)
	}
	insertTwins.run(b.tx, rows.twins)
	if o := step.Opening; o != nil {
		b.link(o)
	}
	if step.Summary != nil && !step.guardSummarises() {
		b.later(`UPDATE runs SET `+summaryColumns+` WHERE run_id = ?`, summaryValues(step.Summary, step.RunID)...)
	}
	if step.Summary != nil && step.Summary.ContinuedAs != "" {
		b.passCancelsOn(step)
	}
	for _, item := range step.Drop {
		b.later(`DELETE FROM work WHERE run_id = ? AND item = ?`, step.RunID, item)
	}
	b.changeWaits(step)
	for i := range step.Openings {
		b.open(step, &step.Openings[i])
	}
	for i := range step.Signals {
		b.signal(&step.Signals[i], step.Now)
	}
}

// link makes a new run findable by its labels, and from the run that it retries, whose unread events it takes over.
func (b *batch) link(o *journal.Opening) {
	run := &o.Run
	if o.RetryOf != "" {
		b.later(`UPDATE runs SET retried_as = ? WHERE run_id = ?`, run.ID, o.RetryOf)
		b.moveEvents(o.RetryOf, run.ID)
		scope := cmp.Or(o.Chain, run.ID)
		b.later(`
			UPDATE receipts SET scope = ?
			WHERE scope = (SELECT coalesce(chain, run_id) FROM runs WHERE run_id = ? AND continued_as IS NULL)
				AND key NOT IN (SELECT key FROM receipts WHERE scope = ?)`, scope, o.RetryOf, scope)
	}
	for name, value := range run.Labels {
		b.later(`INSERT INTO labels (name, value, position) SELECT ?, ?, position FROM runs WHERE run_id = ?`,
			name, value, run.ID)
	}
}

const summaryColumns = `status = ?, finished_at = ?, error_type = ?, error = ?, warnings = ?, continued_as = ?`

// summaryValues gives the arguments of summaryColumns, followed by the rest.
func summaryValues(s *journal.Summary, rest ...any) []any {
	var errorType any
	if s.Error != nil {
		errorType = s.Error.Type
	}
	return slices.Concat([]any{
		string(s.Status), micros(s.FinishedAt), errorType, jsonColumn(s.Error, s.Error == nil),
		jsonColumn(s.Warnings, len(s.Warnings) == 0), orNull(s.ContinuedAs),
	}, rest)
}

// open creates a run that the step starts. One that continues the step's run gets its unconsumed events.
func (b *batch) open(step *Step, o *journal.Opening) {
	b.later(insertRun, runValues(o, FirstVersion(), int64(len(o.Events)), nil)...)
	continues := step.Summary != nil && step.Summary.ContinuedAs == o.Run.ID
	if continues {
		b.handOverInbox(step.RunID, o.Run.ID) // First, so that the events of a run that it retries go to the same inbox.
	}
	b.link(o)
	if continues {
		b.later(`UPDATE runs SET chain = ? WHERE run_id = ?`, o.Chain, step.RunID)
		b.later(`UPDATE receipts SET scope = ? WHERE scope = ?`, o.Chain, step.RunID)
	}
	for _, e := range o.Inbox {
		b.accept(addressee{RunID: o.Run.ID}, &Delivery{Event: e, Now: step.Now})
	}
}
