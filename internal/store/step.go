package store

import (
	"slices"
)

// ours holds for a row of runs that has no owner but the node in its argument. A node that has left owns nothing.
const ours = `(owner IS NULL OR owner = ? OR NOT EXISTS (SELECT 1 FROM nodes WHERE node_id = owner))`

// guard sets a step's guarded to 1, by the next sync, if it may be written. If not, it changes no row.
func (b *batch) guard(p *pending) {
	step, guarded := p.step, &p.guarded
	if !b.cronAllows(step.Firing) || !b.retriesAllow(step) || !b.inboxAllows(step) {
		return
	}
	if refusal := b.messagesAllow(p); refusal != nil {
		p.result = refusal
		return
	}
	switch refusal := b.lanesAllow(p); {
	case refusal != nil:
		p.result = refusal
	case step.NewRun != nil && !p.rows.newRuns[0].placed.Stored():
		p.guarded = 1
	case step.NewRun != nil:
		b.insertRun(p.rows.newRuns[0], step, guarded)
	case !step.guardSummarises():
		b.count(guarded, `UPDATE runs SET `+stepGuarded, b.guardValues(step)...)
	default:
		b.count(guarded, `UPDATE runs SET `+summaryColumns+`, `+stepGuarded,
			b.summaryValues(step, b.guardValues(step)...)...)
	}
}

const stepGuarded = `version = version + 1, last_seq = ?, owner = ?, in_flight = ?, crashes = ?, strikes = ?
	WHERE run_id = ? AND version = ? AND ` + ours

// guardValues gives the arguments of stepGuarded.
func (b *batch) guardValues(step *Step) []any {
	return []any{step.LastSeq, b.owner(step), step.InFlight, step.Crashes, step.Strikes, step.RunID, step.Version, b.node}
}

// owner gives the column runs.owner after a step.
func (b *batch) owner(step *Step) any {
	if step.Owned {
		return b.node
	}
	return nil
}

// guardSummarises reports whether the guard's statement writes the summary too. A run that is continued must not end
// before its successor exists, or a cancel from another step of the batch would find neither.
func (step *Step) guardSummarises() bool {
	return step.Summary != nil && step.NewRun == nil && step.Summary.ContinuedAs == ""
}

// step writes a step whose guard has held.
func (b *batch) step(step *Step, rows *stepRows) {
	b.journal = append(b.journal, rows.journal...)
	b.work = append(b.work, rows.work...)
	own := 0
	if step.NewRun != nil {
		own = 1
	}
	b.addNewRuns(step, rows.newRuns[:own])
	if step.Firing != nil {
		b.moveCron(step.Firing, &step.Placed)
	}
	if step.Summary != nil && !step.guardSummarises() {
		b.queue(`UPDATE runs SET `+summaryColumns+` WHERE run_id = ?`, b.summaryValues(step, step.RunID)...)
	}
	if step.Summary != nil && step.Summary.ContinuedAs != "" {
		b.passCancelsOn(step)
	}
	for _, item := range step.Drop {
		b.queue(`DELETE FROM work WHERE run_id = ? AND item = ?`, step.RunID, item)
	}
	b.show(step.RunID, step.Events)
	b.changeLabels(step)
	b.changeWaits(step)
	if step.Shelving != nil {
		b.shelve(step, rows.answers)
	}
	b.endReplies(step)
	b.changeQueues(step)
	b.addNewRuns(step, rows.newRuns[own:])
	b.sendMessages(rows.messages)
	if step.Shared && step.ends() {
		b.endShared(step)
	}
	b.sendSignals(step)
}

const summaryColumns = `status = ?, finished_at = ?, error_type = ?, error = ?, warnings = ?, continued_as = ?,
	code_version = coalesce(?, code_version), pause = ?, diverged = ?`

// summaryValues gives the arguments of summaryColumns, followed by the rest.
func (b *batch) summaryValues(step *Step, rest ...any) []any {
	var errorType, diverged any
	s, id := step.Summary, step.RunID
	if s.Pause != nil && s.Pause.Diverged {
		diverged = 1
	}
	if s.Error != nil {
		errorType = s.Error.Type
	}
	return slices.Concat([]any{
		string(s.Status), micros(s.FinishedAt), errorType, sealedJSON(b.door, runError.at(id), s.Error, s.Error == nil),
		sealedJSON(b.door, runWarnings.at(id), s.Warnings, len(s.Warnings) == 0), orNull(s.ContinuedAs),
		orNull(s.CodeVersion), sealedJSON(b.door, runPause.at(id), s.Pause, s.Pause == nil), diverged,
	}, rest)
}
