package store

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// stepRows is the bulk of a step, encoded by the goroutine that brings it so that the one writer need not.
type stepRows struct {
	journal []any
	twins   []any
	work    []any
	inbox   []inboxRow
	blobs   blobSet
	// locks names the inbox queues, tasks, cron and other runs that the step touches.
	locks []string
}

func prepare(step *Step) (*stepRows, error) {
	rows, events := &stepRows{locks: step.retried()}, step.Events
	if n := step.NewRun; n != nil {
		if err := rows.addTwins(n); err != nil {
			return nil, err
		}
		events = slices.Concat(n.Events, events)
	}
	if err := rows.addEvents(step.RunID, events); err != nil {
		return nil, err
	}
	if step.Firing != nil {
		rows.locks = append(rows.locks, cronLock(step.Firing.Cron.Name)...)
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
	// Rows that are due together are offered in the order of their runs' ids, so the new runs are made due a microsecond
	// apart, in the order of their making. If the step sends a cancel they are not, so that none gets ahead of it.
	spacing := time.Microsecond
	for _, signal := range step.Signals {
		rows.locks = append(rows.locks, signal.To)
		if _, cancels := signal.Signal.(journal.Cancel); cancels {
			spacing = 0
		}
	}
	for i := range step.NewRuns {
		n := &step.NewRuns[i]
		if err := cmp.Or(rows.addTwins(n), rows.addEvents(n.Run.ID, n.Events), rows.addInbox(n, step.Now)); err != nil {
			return nil, err
		}
		dueAt := step.Now.Add(-time.Duration(len(step.NewRuns)-1-i) * spacing)
		rows.addWork(n.Run.ID, n.Run.Workflow, journal.AdvanceWork(dueAt))
	}
	return rows, nil
}

func (r *stepRows) addWork(runID, workflow string, w journal.Work) {
	if (Queue{State: w.State}).OfWorkflow() {
		w.Task = workflow
	}
	r.work = append(r.work, runID, w.Item, string(w.State), w.Task, micros(w.DueAt))
}

func (r *stepRows) addTwins(n *journal.NewRun) error {
	for i := range n.Twins {
		data, err := encodeTwin(n.Run.ID, n.Twins[i], &r.blobs)
		if err != nil {
			return err
		}
		r.twins = append(r.twins, n.Run.ID, n.Twins[i].Number, data)
	}
	return nil
}

func (r *stepRows) addEvents(runID string, events []journal.Event) (err error) {
	for len(events) > 0 && err == nil {
		var row journalRow
		row, events, err = encodeRow(runID, events, &r.blobs)
		r.journal = append(r.journal, row.arguments(runID)...)
	}
	return err
}

func (r *stepRows) addInbox(n *journal.NewRun, now time.Time) error {
	for _, message := range n.Inbox {
		message.ReceivedAt = now
		row, err := encodeMessage(n.Run.ID, &message, &r.blobs)
		if err != nil {
			return err
		}
		r.inbox = append(r.inbox, row)
	}
	return nil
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
