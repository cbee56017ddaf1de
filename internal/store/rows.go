package store

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/values"
)

// stepRows is the bulk of a step, encoded by the goroutine that brings it so that the one writer need not.
type stepRows struct {
	journal  []any
	work     []any
	blobs    blobSet
	messages []inboxRow
	answers  []string // the hashes of their blobs
	// newRuns has the step's NewRun, if it has one, and then its NewRuns. places says that any of them must be placed.
	newRuns []*newRunRows
	places  bool
	// locks names the inbox queues, lanes, cron and other runs that the step touches.
	locks []string
}

func (s *Store) prepare(step *Step) (rows *stepRows, err error) {
	rows = &stepRows{locks: append(step.Retried(), step.laneLocks()...)}
	if step.NewRun != nil {
		err = rows.addNewRun(s, step.NewRun, step.Events)
	} else {
		rows.journal, err = encodeEvents(s.door(), step.RunID, step.Events, &rows.blobs)
	}
	for i := 0; i < len(step.NewRuns) && err == nil; i++ {
		err = rows.addNewRun(s, &step.NewRuns[i], nil)
	}
	for i := 0; i < len(step.Messages) && err == nil; i++ {
		err = rows.addMessage(s.door(), &step.Messages[i])
	}
	if err == nil && len(step.Answers) > 0 {
		rows.answers, err = addAnswers(&rows.blobs, step.RunID, step.Answers)
	}
	if step.Firing != nil {
		rows.locks = append(rows.locks, cronLock(step.Firing.Cron.Name)...)
	}
	for _, w := range step.Put {
		rows.work = s.appendWork(rows.work, step.RunID, step.Workflow, w)
	}
	for _, w := range step.Waits {
		for _, eventType := range w.Types {
			rows.locks = append(rows.locks, queueLock(eventType, w.Key))
		}
	}
	for _, signal := range step.Signals {
		rows.locks = append(rows.locks, signal.To)
	}
	return rows, err
}

func (rows *stepRows) addNewRun(s *Store, n *journal.NewRun, firstStep []journal.Event) error {
	r, err := s.prepareNewRun(n, firstStep, &rows.blobs)
	if err != nil {
		return err
	}
	if rows.newRuns = append(rows.newRuns, r); r.places {
		rows.places, rows.locks = true, append(rows.locks, laneLock(laneOf(n)))
		for _, message := range r.inbox { // It may go to a run that is waiting for it.
			rows.locks = append(rows.locks, queueLock(message.eventType, message.key))
		}
	}
	return nil
}

// owners is for keepBlobs.
func (rows *stepRows) owners() (owners map[string]string) {
	for _, r := range rows.newRuns {
		if r.placed.Stored() {
			continue
		}
		if owners == nil {
			owners = map[string]string{}
		}
		if owners[r.Run.ID] = ""; r.placed.Action == flow.Merge {
			owners[r.Run.ID] = r.placed.RunID
		}
	}
	return owners
}

// appendWork adds a row of putWork.
func (s *Store) appendWork(rows []any, runID, workflow string, w journal.Work) []any {
	var (
		priority any
		place    int64
	)
	if (Queue{State: w.State}).OfWorkflow() {
		w.Task = workflow
	} else if priority = cmp.Or(w.Priority, journal.DefaultPriority); !w.First {
		place = s.nextPlace()
	}
	return append(rows, runID, w.Item, string(w.State), w.Task, micros(w.DueAt), w.Lane, priority, place)
}

// encodeEvents gives rows of insertJournal.
func encodeEvents(door values.Door, runID string, events []journal.Event, blobs *blobSet) (rows []any, err error) {
	for len(events) > 0 && err == nil {
		var row journalRow
		row, events, err = encodeRow(door, runID, events, blobs)
		rows = append(rows, row.arguments(runID)...)
	}
	return rows, err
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
