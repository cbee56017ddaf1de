package store

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"

	"github.com/satay-go/satay/internal/journal"
)

// FirstVersion gives a version for a new run. It is random so that a step decided for a deleted run cannot match a
// later run of the same id.
func FirstVersion() int64 { return rand.Int64N(1 << 62) }

// step writes one step. Every guard comes before the first write that it could not take back.
func (b *batch) step(step *Step, rows *stepRows) (refusal, err error) {
	if ok, err := b.inboxAllows(step); err != nil || !ok {
		return ErrStale, err
	}
	var ok bool
	if step.Opening != nil {
		ok, err = b.createRun(step)
	} else {
		ok, err = b.updateRunIfCurrent(step)
	}
	if err != nil || !ok {
		return ErrStale, err
	}

	b.events = append(b.events, rows.events...)
	b.work = append(b.work, rows.work...)
	for _, blob := range rows.blobs {
		if err := b.putBlob(blob); err != nil {
			return nil, err
		}
	}
	if err := insertTwins.run(b.tx, rows.twins); err != nil {
		return nil, err
	}
	for _, write := range [...]func(*batch, *Step) error{
		(*batch).summarise, (*batch).dropWork, (*batch).changeWaits, (*batch).openRuns, (*batch).sendSignals,
	} {
		if err := write(b, step); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (b *batch) owner(step *Step) any {
	if step.InFlight {
		return b.node
	}
	return nil
}

func (b *batch) updateRunIfCurrent(step *Step) (bool, error) {
	changed, err := b.exec(`
		UPDATE runs SET version = version + 1, last_seq = ?, owner = ?, crashes = ?, strikes = ?
		WHERE run_id = ? AND version = ? AND (owner IS NULL OR owner = ?)`,
		step.LastSeq, b.owner(step), step.Crashes, step.Strikes, step.RunID, step.Version, b.node)
	return changed == 1, err
}

func (b *batch) createRun(step *Step) (bool, error) {
	o := step.Opening
	if o.RetryOf != "" {
		if ok, err := b.markRetried(o); err != nil || !ok {
			return false, err
		}
	}
	ok, err := b.insertRun(o, step.Version+1, step.LastSeq, b.owner(step))
	if err == nil && !ok && o.RetryOf != "" {
		err = errRunIDTaken // The source is marked already, so only a rollback can refuse this.
	}
	return ok, err
}

var errRunIDTaken = errors.New("a generated run id is taken")

func (b *batch) markRetried(o *journal.Opening) (bool, error) {
	changed, err := b.exec(`UPDATE runs SET retried_as = ? WHERE run_id = ? AND retried_as IS NULL`, o.Run.ID, o.RetryOf)
	return changed == 1, err
}

// insertRun reports false if the run's id or start key is taken.
func (b *batch) insertRun(o *journal.Opening, version, lastSeq int64, owner any) (bool, error) {
	run := &o.Run
	added, err := b.exec(`
		INSERT INTO runs (run_id, workflow, code_version, engine, status, version, last_seq, owner, created_at,
			start_key, fingerprint, forked_from, parent_run_id, chain, labels, warnings)
		VALUES (?, ?, ?, ?, 'running', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
		run.ID, run.Workflow, run.CodeVersion, o.Events[0].Payload.EngineVersion, version, lastSeq, owner,
		run.CreatedAt.UnixMicro(), orNull(o.StartKey), orNull(o.Fingerprint), orNull(run.ForkedFrom),
		orNull(run.ParentRunID), orNull(o.Chain), jsonColumn(run.Labels, len(run.Labels) == 0),
		jsonColumn(run.Warnings, len(run.Warnings) == 0))
	if err != nil || added == 0 {
		return false, err
	}
	for name, value := range run.Labels {
		_, err := b.exec(`INSERT INTO labels (name, value, position) SELECT ?, ?, position FROM runs WHERE run_id = ?`,
			name, value, run.ID)
		if err != nil {
			return false, err
		}
	}
	return true, nil
}

func (b *batch) summarise(step *Step) error {
	s := step.Summary
	if s == nil {
		return nil
	}
	var errorType any
	if s.Error != nil {
		errorType = s.Error.Type
	}
	_, err := b.exec(`
		UPDATE runs SET status = ?, finished_at = ?, error_type = ?, error = ?, warnings = ?, continued_as = ?
		WHERE run_id = ?`,
		string(s.Status), micros(s.FinishedAt), errorType, jsonColumn(s.Error, s.Error == nil),
		jsonColumn(s.Warnings, len(s.Warnings) == 0), orNull(s.ContinuedAs), step.RunID)
	return err
}

func (b *batch) dropWork(step *Step) error {
	for _, item := range step.Drop {
		if _, err := b.exec(`DELETE FROM work WHERE run_id = ? AND item = ?`, step.RunID, item); err != nil {
			return err
		}
	}
	return nil
}

func (b *batch) openRuns(step *Step) error {
	for i := range step.Openings {
		o := &step.Openings[i]
		if o.RetryOf != "" {
			if _, err := b.markRetried(o); err != nil {
				return err
			}
		}
		ok, err := b.insertRun(o, FirstVersion(), int64(len(o.Events)), nil)
		if err != nil {
			return err
		}
		if !ok {
			return errRunIDTaken
		}
		if step.Summary != nil && step.Summary.ContinuedAs == o.Run.ID {
			if err := b.handOver(step.RunID, o); err != nil {
				return err
			}
		}
	}
	return nil
}

// handOver links a run to the one that continues it, which gets its unconsumed events.
func (b *batch) handOver(runID string, next *journal.Opening) error {
	if _, err := b.exec(`UPDATE runs SET chain = ? WHERE run_id = ?`, next.Chain, runID); err != nil {
		return err
	}
	if _, err := b.exec(`UPDATE receipts SET scope = ? WHERE scope = ?`, next.Chain, runID); err != nil {
		return err
	}
	_, err := b.exec(`UPDATE inbox SET run_id = ? WHERE run_id = ?`, next.Run.ID, runID)
	return err
}

func (b *batch) sendSignals(step *Step) error {
	for i := range step.Signals {
		if err := b.signal(&step.Signals[i], step.Now); err != nil {
			return err
		}
	}
	return nil
}

// signal leaves an input for a run, unless that run has ended.
func (b *batch) signal(s *journal.Signal, now time.Time) error {
	const head = `
		INSERT INTO work (run_id, item, state, task, due_at, data)
		SELECT run_id, ?, 'input', '', ?, ? FROM runs WHERE status IN ('running', 'waiting') AND `
	query := head + `run_id = ?`
	if s.Cancel != nil && s.Cancel.FromParent {
		query = head + `position = (SELECT max(position) FROM runs WHERE chain = ?)`
	}
	// Each signal has its own row: one that shared a row with another could be dropped along with it, unread. The
	// name grows with time, which keeps signals in order when the clock stands still.
	name, err := uuid.NewV7()
	if err != nil {
		return err
	}
	_, err = b.exec(query, "!"+name.String(), now.UnixMicro(), jsonColumn(s, false), s.To)
	return err
}

// Signal durably leaves an input for a run. It does nothing if the run has ended or does not exist.
func (s *Store) Signal(signal journal.Signal, now time.Time) error {
	return s.share(func(b *batch) (error, error) { return nil, b.signal(&signal, now) })
}
