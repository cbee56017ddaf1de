package store

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/values"
)

// FuzzJournalRow checks that a row whose checksums hold gives events or an error, and that those events are stored and
// read back the same.
func FuzzJournalRow(f *testing.F) {
	at := fromMicros(1)
	for _, body := range journal.Kinds {
		row, _, err := encodeRow(plain, "r", []journal.Event{
			{Seq: 1, Time: at, Body: body, Value: journal.JSON([]byte("[1]")), Echoes: []string{"echo"}},
		}, &blobSet{})
		require.NoError(f, err)
		events, err := plain.Open(values.Place{}, row.Events)
		require.NoError(f, err)
		f.Add(events, []byte("[1]"))
	}
	f.Add([]byte("\x81\xa2\x01\x20\x03\xa0"), []byte("1"))                 // a kind of -1
	f.Add([]byte("\x81\xa4\x01\x00\x03\xa0\x04\x01\x05\x20"), []byte("1")) // an offset of -1
	read := func(row *journalRow) (events []journal.Event, err error) {
		_, err = row.decode(plain, "r", 0, func(e journal.Event) bool {
			events = append(events, e)
			return true
		})
		return events, err
	}
	f.Fuzz(func(t *testing.T, stored, inline []byte) {
		events, err := read(&journalRow{FirstSeq: 1, Events: values.Seal(stored), Inline: values.Seal(inline)})
		if err != nil || len(events) == 0 || events[0].Value.Ref != nil || len(inline) > values.InlineBytes {
			return
		}
		row, _, err := encodeRow(plain, "r", events[:1], &blobSet{})
		require.NoError(t, err)
		again, err := read(&row)
		require.NoError(t, err)
		require.Equal(t, events[0].Value, again[0].Value)
		require.Equal(t, events[0].Time, again[0].Time)
		require.IsType(t, events[0].Body, again[0].Body)
	})
}

// FuzzSignal checks that any row gives a signal, and that storing one which is known changes nothing of it.
func FuzzSignal(f *testing.F) {
	for _, seed := range []string{
		`{"cancel":{"reason":"a","graceful":true}}`, `{"callback":{"identity":"a:0","result":[1.0]}}`, `{"child":null}`,
		`{"pause":{"paused":true}}`, `{"upgrade":{"code_version":"v"}}`, `{"child":{"ended_as":"r"}}`, "\x01AAAA",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		signal := decodeSignal(plain, "r", "!1", data)
		require.NotNil(t, signal)
		stored, _ := encodeSignal(plain, "r", "!1", signal).(string)
		again := decodeSignal(plain, "r", "!1", []byte(stored))
		require.IsType(t, signal, again)
		require.Equal(t, stored, encodeSignal(plain, "r", "!1", again))
	})
}
