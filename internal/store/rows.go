package store

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// blobThreshold is the size above which a value is stored once, by its hash, outside the rows that use it.
const blobThreshold = 256 << 10

// usualPayloadBytes holds the payload of a call's event.
const usualPayloadBytes = 160

// stepRows is the bulk of a step, encoded by the goroutine that brings it so that the one writer need not.
type stepRows struct {
	events []any
	twins  []any
	work   []any
	blobs  []*blob
	// locks names the inbox queues, blobs, tasks and other runs that the step touches.
	locks []string
}

type blob struct {
	runID, hash string
	data        []byte
}

func newBlob(runID string, data []byte) *blob {
	sum := sha256.Sum256(data)
	return &blob{runID: runID, hash: hex.EncodeToString(sum[:]), data: data}
}

func prepare(step *Step) (*stepRows, error) {
	rows := &stepRows{events: make([]any, 0, (len(step.Events)+1)*insertEvents.columns)}
	rows.locks = step.retried()
	if step.Opening != nil {
		if err := rows.addOpening(step.Opening); err != nil {
			return nil, err
		}
	}
	if err := rows.addEvents(step.RunID, step.Events); err != nil {
		return nil, err
	}
	for _, w := range step.Put {
		rows.addWork(step.RunID, step.Workflow, w)
	}
	for _, w := range step.Waits {
		for _, eventType := range w.Types {
			rows.locks = append(rows.locks, queueLock(eventType, w.Key))
		}
	}
	for task := range step.Concurrency {
		rows.locks = append(rows.locks, slotsLock(task))
	}
	// Rows that are due together are offered in the order of their runs' ids, so the new runs are spaced in the order of
	// their making. But none may get ahead of a cancel that the step sends it.
	spacing := time.Microsecond
	for _, signal := range step.Signals {
		rows.locks = append(rows.locks, signal.To)
		if signal.Cancel != nil {
			spacing = 0
		}
	}
	for i := range step.Openings {
		o := &step.Openings[i]
		if err := rows.addOpening(o); err != nil {
			return nil, err
		}
		dueAt := step.Now.Add(-time.Duration(len(step.Openings)-1-i) * spacing)
		rows.addFirstStep(&o.Run, dueAt)
	}
	return rows, nil
}

func (r *stepRows) blobBytes() (size int64) {
	for _, b := range r.blobs {
		size += int64(len(b.data))
	}
	return size
}

func (r *stepRows) addFirstStep(run *journal.Run, dueAt time.Time) {
	r.addWork(run.ID, run.Workflow, journal.Work{Item: journal.AdvanceItem, State: journal.WorkInput, DueAt: dueAt})
}

func (r *stepRows) addWork(runID, workflow string, w journal.Work) {
	if (Queue{State: w.State}).OfWorkflow() {
		w.Task = workflow
	}
	r.work = append(r.work, runID, w.Item, string(w.State), w.Task, micros(w.DueAt))
}

func (r *stepRows) addOpening(o *journal.Opening) error {
	for i := range o.Twins {
		twin := &o.Twins[i]
		encoded, err := journal.Marshal(twin)
		if err != nil {
			return err
		}
		hash, value, sum := r.place(o.Run.ID, twin.Output)
		r.twins = append(r.twins, o.Run.ID, twin.Number, encoded, hash, value, sum)
	}
	return r.addEvents(o.Run.ID, o.Events)
}

func (r *stepRows) addEvents(runID string, events []journal.Event) error {
	var id any = runID
	for i := range events {
		e := &events[i]
		payload, err := e.Payload.AppendJSON(make([]byte, 0, usualPayloadBytes))
		if err != nil {
			return err
		}
		hash, value, sum := r.place(runID, e.Value)
		r.events = append(r.events, id, e.Seq, string(e.Type), e.Time.UnixMicro(), payload, hash, value, sum)
	}
	return nil
}

// place gives the blob, value and checksum columns for a value.
func (r *stepRows) place(runID string, value []byte) (hash, inline, sum any) {
	switch {
	case value == nil:
		return nil, nil, nil
	case len(value) <= blobThreshold:
		return nil, value, checksum(value)
	}
	b := newBlob(runID, value)
	r.blobs, r.locks = append(r.blobs, b), append(r.locks, b.hash)
	return b.hash, nil, nil
}

// putBlob replaces a stored copy that is damaged, lest a new run lose a value that it brought whole. The copies are
// compared only at a run's first mention.
func (t *tx) putBlob(b *blob) {
	t.later(`
		INSERT INTO blobs (hash, data) VALUES (?, ?) ON CONFLICT (hash) DO UPDATE SET data = excluded.data
		WHERE CASE WHEN EXISTS (SELECT 1 FROM blob_refs WHERE run_id = ? AND hash = ?) THEN FALSE
			ELSE blobs.data <> excluded.data END`, b.hash, b.data, b.runID, b.hash)
	t.later(`INSERT INTO blob_refs (run_id, hash) VALUES (?, ?) ON CONFLICT DO NOTHING`, b.runID, b.hash)
}

// jsonColumn encodes v for a TEXT column, or gives NULL if it is empty.
func jsonColumn(v any, empty bool) any {
	if empty {
		return nil
	}
	encoded, _ := journal.Marshal(v) // These are our own structs of strings, which always encode.
	return string(encoded)
}

// fromJSONColumn decodes a column into v, and leaves v alone for NULL.
func fromJSONColumn(column []byte, v any) error {
	if column == nil {
		return nil
	}
	if err := json.Unmarshal(column, v); err != nil {
		return fmt.Errorf("decode a stored %T: %w", v, err)
	}
	return nil
}
