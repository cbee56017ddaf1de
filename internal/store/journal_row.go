package store

import (
	"bytes"
	"fmt"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/values"
)

// A row of the table "journal" holds the events of one step. A step that is larger than these bounds takes several, so
// that reading one event never reads much else.
const (
	maxRowEvents = 128
	maxRowInline = 64 << 10
)

// journalRow is such a row. The values that are not blobs stand one after another in Inline, apart from the events, so
// that an outline need not read them, and so that a run whose value is damaged can still be cancelled.
type journalRow struct {
	FirstSeq int64  `db:"first_seq"`
	LastSeq  int64  `db:"last_seq"`
	Events   []byte `db:"events"`
	Inline   []byte `db:"inline"`
}

// storedEvent is one event of a row. B is a body on its way in, and a body that is yet to be decoded on its way out.
type storedEvent[B any] struct {
	Kind int `cbor:"1,keyasint"` // its index in journal.Kinds
	// Micros is its time, less that of the event before it in the row.
	Micros int64 `cbor:"2,keyasint,omitempty"`
	Body   B     `cbor:"3,keyasint"`
	// Size is 0 if it has no value. The value is the blob Hash, or else begins at Offset in the row's Inline.
	Size   int      `cbor:"4,keyasint,omitempty"`
	Offset int      `cbor:"5,keyasint,omitempty"`
	Hash   string   `cbor:"6,keyasint,omitempty"`
	Echoes []string `cbor:"7,keyasint,omitempty"`
}

// encodeRow makes a row of the first of a run's events, and adds their large values to blobs.
func encodeRow(
	door values.Door, runID string, events []journal.Event, blobs *blobSet,
) (row journalRow, rest []journal.Event, err error) {
	var (
		stored       = make([]storedEvent[journal.Body], 0, min(len(events), maxRowEvents))
		inline, last []byte
		micros       int64
	)
	row.FirstSeq = events[0].Seq
	for ; len(events) > 0 && len(stored) < maxRowEvents && len(inline) < maxRowInline; events = events[1:] {
		e := &events[0]
		if len(stored) > 0 && journal.Is[journal.RunForked](*e) {
			break // A fork may have many twins, and deletePart can split only a run that has several rows.
		}
		value := blobs.add(runID, e.Value)
		next := storedEvent[journal.Body]{
			Kind: journal.KindOf(e.Body), Micros: e.Time.UnixMicro() - micros, Body: e.Body, Size: value.Size(),
			Echoes: e.Echoes,
		}
		switch {
		case values.IsBlob(value):
			next.Hash = value.Ref.Hash
		case value.Data == nil && value.Ref != nil:
			return row, nil, fmt.Errorf("the value of event %d has not been loaded", e.Seq)
		case value.Data != nil:
			if !bytes.Equal(value.Data, last) { // A result is often the next call's input.
				inline, last = append(inline, value.Data...), value.Data
			}
			next.Offset = len(inline) - len(last)
		}
		stored, micros, row.LastSeq = append(stored, next), e.Time.UnixMicro(), e.Seq
	}
	row.Inline = door.Seal(journalInline.numbered(runID, row.LastSeq), inline)
	row.Events, err = door.SealRecord(journalEvents.numbered(runID, row.LastSeq), stored)
	return row, events, err
}

// arguments gives the row's columns in the order of insertJournal.
func (row *journalRow) arguments(runID string) []any {
	return []any{runID, row.FirstSeq, row.LastSeq, row.Events, bytesOrNull(row.Inline)}
}

func (row *journalRow) openInline(door values.Door, runID string) ([]byte, error) {
	return door.Open(journalInline.numbered(runID, row.LastSeq), row.Inline)
}

// decode hands the row's events after the given seq to take, until that returns false. Their values are references,
// but for those in Inline, if that was read and is whole. The events share no memory with the row.
func (row *journalRow) decode(
	door values.Door, runID string, after int64, take func(journal.Event) bool,
) (more bool, err error) {
	var stored []storedEvent[values.Encoded]
	if err := door.OpenRecord(journalEvents.numbered(runID, row.LastSeq), row.Events, &stored); err != nil {
		return false, err
	}
	inline, _ := row.openInline(door, runID) // Reading one of the references then reports the damage.
	var micros int64
	for i := range stored {
		s, seq := &stored[i], row.FirstSeq+int64(i)
		if micros += s.Micros; seq <= after {
			continue
		}
		if min(s.Kind, s.Offset, s.Size) < 0 {
			return false, values.ErrDamaged
		} else if s.Kind >= len(journal.Kinds) {
			return false, journal.OnlyNewerNodeKnows(fmt.Sprintf("an event of kind %d", s.Kind))
		}
		e := journal.Event{Seq: seq, Time: fromMicros(micros), Echoes: s.Echoes}
		e.Body, err = journal.DecodeBody(s.Kind, func(into any) error { return values.Decode(s.Body, into) })
		switch {
		case err != nil:
			return false, err
		case s.Size == 0:
		case s.Hash == "" && s.Size <= len(inline)-s.Offset:
			e.Value.Data = bytes.Clone(inline[s.Offset : s.Offset+s.Size])
		default:
			e.Value.Ref = &journal.Ref{Hash: s.Hash, Size: s.Size, RunID: runID, Seq: seq}
		}
		if !take(e) {
			return false, nil
		}
	}
	return true, nil
}
