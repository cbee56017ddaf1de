package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"math"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/values"
)

// The events that this file reads never have their blobs loaded. Store.Value reads those.

const (
	// pageBytes ends a page of events early, so that a run with large values cannot fill memory through one request.
	pageBytes = 8 << 20
	// Once a journal that is loaded for replay holds pageBytes of values, it keeps only those of up to smallBytes.
	smallBytes = 256
	// rowsAtOnce is how many rows a query selects. PostgreSQL sends them all, even to a reader that stops early.
	rowsAtOnce = 256
)

const (
	fromJournal   = ` FROM journal WHERE run_id = ? AND last_seq > ? ORDER BY last_seq LIMIT ?`
	selectEvents  = `SELECT first_seq, last_seq, events, inline` + fromJournal
	selectOutline = `SELECT first_seq, last_seq, events, NULL AS inline` + fromJournal
)

// eachEvent hands a run's events after a seq to take, until that returns false. wanted is about how many it takes.
func (s *Store) eachEvent(
	ctx context.Context, query, runID string, after int64, wanted int, take func(journal.Event) bool,
) error {
	for limit := min(wanted, rowsAtOnce); ; {
		var rows []journalRow
		if err := s.selectAll(ctx, &rows, query, runID, after, limit); err != nil {
			return err
		}
		for i := range rows {
			if rows[i].FirstSeq > after+1 {
				return partlyDeleted()
			}
			if more, err := rows[i].decode(s.door(), runID, after, take); !more {
				return s.noteDamagedRow(err, runID, after+1)
			}
			after = rows[i].LastSeq
		}
		if len(rows) < limit {
			return nil
		}
	}
}

// noteDamagedRow returns the error of decoding the row that has an event, and remembers the damage that it may show.
func (s *Store) noteDamagedRow(err error, runID string, seq int64) error {
	return s.noteDamage(err, "run "+runID, func(ctx context.Context) error {
		_, err := s.inlineValue(ctx, runID, seq)
		return err
	})
}

// inlineValue reads the value that is in the row of an event, if it has one.
func (s *Store) inlineValue(ctx context.Context, runID string, seq int64) (value []byte, err error) {
	var row journalRow
	err = s.get(ctx, &row, selectEvents, runID, seq-1, 1)
	if errors.Is(err, sql.ErrNoRows) || err == nil && row.FirstSeq > seq {
		return nil, unknownRun()
	}
	if err == nil && row.Inline != nil {
		_, err = row.openInline(s.door(), runID)
	}
	if err == nil {
		_, err = row.decode(s.door(), runID, seq-1, func(e journal.Event) bool { value = e.Value.Data; return false })
	}
	return value, err
}

// Value reads a value that was left in the store. It is refused as NotFound if its run has been deleted meanwhile.
func (s *Store) Value(ctx context.Context, ref *journal.Ref) ([]byte, error) {
	if ref.Hash != "" {
		return s.blob(ctx, ref)
	}
	value, err := s.inlineValue(ctx, ref.RunID, ref.Seq)
	if err == nil && len(value) != ref.Size {
		return nil, unknownRun() // The run was deleted, and a new one has its id.
	}
	return value, s.noteDamagedRow(err, ref.RunID, ref.Seq)
}

// Input reads the input of a run, which several starts may have made, with its echoes.
func (s *Store) Input(ctx context.Context, runID string) (input []byte, echoes []string, err error) {
	var events []journal.Event
	err = s.eachEvent(ctx, selectEvents, runID, 0, rowsAtOnce, func(e journal.Event) bool {
		switch e.Body.(type) {
		case journal.WorkflowCreated, journal.StartMerged, journal.WorkflowBegan, journal.RunForked:
			events, echoes = append(events, e), append(echoes, e.Echoes...)
		}
		return true
	})
	if err != nil || len(events) == 0 {
		return nil, nil, cmp.Or(err, unknownRun())
	}
	read := func(v journal.Value) []byte {
		err = cmp.Or(err, s.LoadValues(ctx, &v))
		return v.Data
	}
	input = read(journal.InputOf(events, read))
	return input, echoes, err
}

// LoadValues sets the Data of each value that has only a Ref. Those that are the same blob share their bytes.
func (s *Store) LoadValues(ctx context.Context, list ...*journal.Value) (err error) {
	blobs := map[string][]byte{}
	for i := 0; i < len(list) && err == nil; i++ {
		if v := list[i]; v.Data == nil && v.Ref != nil {
			if v.Data = blobs[v.Ref.Hash]; v.Data == nil {
				v.Data, err = s.Value(ctx, v.Ref)
			}
			if values.IsBlob(*v) {
				blobs[v.Ref.Hash] = v.Data
			}
		}
	}
	return err
}

// someEvents reads a whole journal, and returns the events that keep accepts. keep may change them.
func (s *Store) someEvents(
	ctx context.Context, query, runID string, keep func(*journal.Event) bool,
) (events []journal.Event, err error) {
	err = s.eachEvent(ctx, query, runID, 0, math.MaxInt, func(e journal.Event) bool {
		if keep(&e) {
			events = append(events, e)
		}
		return true
	})
	if err == nil && len(events) == 0 {
		return nil, unknownRun()
	}
	return events, err
}

func keepAll(*journal.Event) bool { return true }

// journalToReplay reads a run's events through lastSeq, and holds a bounded number of bytes of their values.
func (s *Store) journalToReplay(ctx context.Context, runID string, lastSeq int64) ([]journal.Event, error) {
	size := 0
	return s.someEvents(ctx, selectEvents, runID, func(e *journal.Event) bool {
		if size > pageBytes && len(e.Value.Data) > smallBytes {
			e.Value = journal.Value{Ref: &journal.Ref{Size: len(e.Value.Data), RunID: runID, Seq: e.Seq}}
		}
		size += len(e.Value.Data)
		return e.Seq <= lastSeq
	})
}

// LightJournal returns all of a run's events, with a bounded number of bytes of their values loaded.
func (s *Store) LightJournal(ctx context.Context, runID string) ([]journal.Event, error) {
	return s.journalToReplay(ctx, runID, math.MaxInt64)
}

// Journal returns all of a run's events, with every value loaded that is not a blob.
func (s *Store) Journal(ctx context.Context, runID string) ([]journal.Event, error) {
	events, err := s.someEvents(ctx, selectEvents, runID, keepAll)
	for i := 0; i < len(events) && err == nil; i++ {
		if v := &events[i].Value; !values.IsBlob(*v) {
			err = s.LoadValues(ctx, v)
		}
	}
	return events, err
}

// Outline returns all of a run's events, with none of their values loaded.
func (s *Store) Outline(ctx context.Context, runID string) ([]journal.Event, error) {
	return s.someEvents(ctx, selectOutline, runID, keepAll)
}

// Events returns at most limit of a run's events after the given seq, and whether more follow them now. It returns
// fewer if their values are large.
func (s *Store) Events(
	ctx context.Context, runID string, after int64, limit int,
) (events []journal.Event, more bool, err error) {
	var lastSeq int64
	if err := s.getRun(ctx, &lastSeq, `SELECT last_seq FROM runs WHERE run_id = ?`, runID); err != nil {
		return nil, false, err
	}
	size := 0
	err = s.eachEvent(ctx, selectEvents, runID, min(after, lastSeq), limit, func(e journal.Event) bool {
		if e.Seq > after {
			events, size = append(events, e), size+e.Value.Size()
		}
		return size < pageBytes && len(events) < limit
	})
	if err != nil {
		return nil, false, err
	}
	return events, len(events) > 0 && events[len(events)-1].Seq < lastSeq, nil
}

// CallEvents returns the events that are about one identity, among those that are about the whole run. None has its
// value loaded.
func (s *Store) CallEvents(ctx context.Context, runID, identity string) ([]journal.Event, error) {
	return s.someEvents(ctx, selectOutline, runID, func(e *journal.Event) bool {
		about := e.Identity()
		return about == identity || about == "" && !journal.Is[journal.WorkflowWaiting](*e)
	})
}

// Created returns the body of a run's first event, and reports whether the run exists.
func (s *Store) Created(ctx context.Context, runID string) (created journal.WorkflowCreated, found bool, err error) {
	err = s.eachEvent(ctx, selectOutline, runID, 0, 1, func(e journal.Event) bool {
		created, found = e.Body.(journal.WorkflowCreated)
		return false
	})
	if journal.Refused(err, journal.NotFound) {
		err = nil
	}
	return created, found, err
}
