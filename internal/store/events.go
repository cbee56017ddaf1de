package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"

	"github.com/satay-go/satay/internal/journal"
)

// pageBytes ends a page of events early, so that a run with large values cannot fill memory through one request.
const pageBytes = 8 << 20

// Once a journal that is loaded for replay holds pageBytes of values, only those of up to smallBytes are still read.
const smallBytes = 256

// growthWhileRead is the room for events that a live run adds between being measured and being read.
const growthWhileRead = 16

const (
	selectEvents = `
		SELECT e.seq, e.type, e.ts, e.payload, ` + eventValue + `
		FROM events e LEFT JOIN blobs b ON b.hash = e.blob WHERE e.run_id = ?`
	selectOutline = `SELECT e.seq, e.type, e.ts, e.payload, NULL, NULL, NULL FROM events e WHERE e.run_id = ?`
)

// scanEvents hands each event that a query selects to take, until that returns false. An event is Elided if its
// value was not selected with its hash, or is damaged.
func (s *Store) scanEvents(ctx context.Context, take func(journal.Event) bool, query string, args ...any) error {
	taken := 0 // If the query is run again, it passes over these. Journals only grow.
	var malformed error
	err := s.read(ctx, func(ctx context.Context) error {
		rows, err := s.reader.QueryContext(ctx, s.dialect.bind(query), args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		var (
			e       journal.Event
			ts      int64
			payload sql.RawBytes
			value   storedValue
		)
		for row := 0; rows.Next(); row++ {
			if row < taken {
				continue
			}
			if err := rows.Scan(&e.Seq, &e.Type, &ts, &payload, &value.Data, &value.Hash, &value.Checksum); err != nil {
				return err
			}
			if e.Time, e.Value, e.Elided = fromMicros(ts), value.Data, !value.intact(); e.Elided {
				e.Value = nil
			}
			if malformed = e.Payload.Decode(payload); malformed != nil || !take(e) {
				break
			}
			taken++
		}
		return rows.Err()
	})
	if malformed != nil {
		return s.health.noteCorrupt(malformed)
	}
	return err
}

// requireValues fails if any of a run's events that were selected with their values has a damaged one.
func (s *Store) requireValues(ctx context.Context, runID string, events []journal.Event) (err error) {
	for i := 0; i < len(events) && err == nil; i++ {
		if e := &events[i]; e.Elided {
			e.Value, err = s.valueOfEvent(ctx, runID, e.Seq)
			e.Elided = false
		}
	}
	return err
}

// journalToReplay reads a run's first events, and elides values so as to hold a bounded number of bytes of them.
func (s *Store) journalToReplay(ctx context.Context, runID string, lastSeq int64) (events []journal.Event, err error) {
	events, size := make([]journal.Event, 0, lastSeq), 0
	err = s.scanEvents(ctx, func(e journal.Event) bool {
		if size > pageBytes && len(e.Value) > smallBytes {
			e.Value, e.Elided = nil, true
		}
		events, size = append(events, e), size+len(e.Value)
		return true
	}, `SELECT seq, type, ts, payload, value, blob, checksum
		FROM events WHERE run_id = ? AND seq <= ? ORDER BY seq`, runID, lastSeq)
	return events, err
}

// Value returns the value of one event.
func (s *Store) Value(ctx context.Context, runID string, seq int64) (value []byte, err error) {
	if err := s.awaitTurn(ctx, runID, `e.seq = ?`, seq); err != nil {
		return nil, err
	}
	return s.valueOfEvent(ctx, runID, seq)
}

func (s *Store) valueOfEvent(ctx context.Context, runID string, seq int64) ([]byte, error) {
	value, err := s.value(ctx, eventValues, runID, seq)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, unknownRun()
	}
	return value, err
}

// fromStart runs a query for events of a run, among which is its first. room is how many there may be.
func (s *Store) fromStart(ctx context.Context, room int, query string, args ...any) ([]journal.Event, error) {
	events := make([]journal.Event, 0, room)
	err := s.scanEvents(ctx, func(e journal.Event) bool { events = append(events, e); return true },
		query+` ORDER BY e.seq`, args...)
	if err == nil && len(events) == 0 {
		return nil, unknownRun()
	}
	if err == nil && events[0].Seq > 1 {
		return nil, partlyDeleted()
	}
	return events, err
}

// wholeJournal runs a query for all of a run's events. They are large, so a slice that grew to hold them would take
// a third of the time.
func (s *Store) wholeJournal(ctx context.Context, query, runID string) ([]journal.Event, error) {
	if journal.CheckRunID(runID) != nil {
		return nil, unknownRun()
	}
	var length int
	if err := s.get(ctx, &length, `SELECT coalesce(max(seq), 0) FROM events WHERE run_id = ?`, runID); err != nil {
		return nil, err
	}
	return s.fromStart(ctx, length+growthWhileRead, query, runID)
}

// Journal returns all of a run's events.
func (s *Store) Journal(ctx context.Context, runID string) ([]journal.Event, error) {
	if err := s.awaitTurn(ctx, runID, `TRUE`); err != nil {
		return nil, err
	}
	events, err := s.wholeJournal(ctx, selectEvents, runID)
	if err != nil {
		return nil, err
	}
	return events, s.requireValues(ctx, runID, events)
}

// Outline returns all of a run's events, without their values.
func (s *Store) Outline(ctx context.Context, runID string) ([]journal.Event, error) {
	return s.wholeJournal(ctx, selectOutline, runID)
}

// Events returns at most limit of a run's events after the given seq, and whether more follow them now.
func (s *Store) Events(
	ctx context.Context, runID string, after int64, limit int,
) (events []journal.Event, more bool, err error) {
	var lastSeq int64
	if err := s.getRun(ctx, &lastSeq, `SELECT last_seq FROM runs WHERE run_id = ?`, runID); err != nil {
		return nil, false, err
	}
	if err := s.awaitTurn(ctx, runID, `e.seq > ? AND e.seq <= ?`, after, min(after, lastSeq)+int64(limit)); err != nil {
		return nil, false, err
	}
	size := 0
	err = s.scanEvents(ctx, func(e journal.Event) bool {
		events = append(events, e)
		size += len(e.Value)
		return size < pageBytes
	}, selectEvents+` AND e.seq > ? ORDER BY e.seq LIMIT ?`, runID, after, limit)
	if len(events) > 0 && events[0].Seq > after+1 {
		return nil, false, partlyDeleted()
	}
	err = cmp.Or(err, s.requireValues(ctx, runID, events))
	return events, len(events) > 0 && events[len(events)-1].Seq < lastSeq, err
}

// CallEvents returns the events that are about one identity, with their values, among those that are about the run as
// a whole, without theirs.
func (s *Store) CallEvents(ctx context.Context, runID, identity string) ([]journal.Event, error) {
	if journal.CheckRunID(runID) != nil {
		return nil, unknownRun()
	}
	prefix := journal.PayloadPrefix(identity)
	events, err := s.fromStart(ctx, 0, selectOutline+`
		AND (substr(e.payload, 1, ?) = ? OR e.type IN (?, ?, ?, ?, ?, ?, ?, ?))`, runID, len(prefix), prefix,
		journal.WorkflowCreated, journal.RunForked, journal.WorkflowResumed, journal.WorkflowCancelRequested,
		journal.WorkAbandoned, journal.WorkflowCompleted, journal.WorkflowFailed, journal.WorkflowCancelled)
	for i := 0; err == nil && i < len(events); i++ {
		if e := &events[i]; e.Payload.Identity != "" && e.Type != journal.RunForked && !e.Type.Terminal() {
			e.Value, err = s.Value(ctx, runID, e.Seq)
		}
	}
	return events, err
}
