package machine_test

import (
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/values"
)

// The tests keep journals with their values loaded. Machines and forks get them back through the stored form, so that
// they can rely on nothing that a store loses. Nearly every value then is a blob, so that they must read each one.

func (s *service) loadBlob(ref *journal.Ref) ([]byte, error) {
	require.NotNil(s.t, s.blobs[ref.Hash], "no blob has this hash")
	return s.blobs[ref.Hash], nil
}

func (s *service) asBlob(v journal.Value) journal.Value {
	if len(v.Data) <= len(journal.Null) {
		return v
	}
	ref := values.NewRef(v.Data)
	s.blobs[ref.Hash] = v.Data
	return journal.Value{Ref: ref}
}

func (s *service) loaded(v journal.Value) journal.Value { return journal.JSON(s.config.Values.Read(v)) }

func (s *service) loadedEvents(events []journal.Event) []journal.Event {
	events = slices.Clone(events)
	for i := range events {
		events[i].Value = s.loaded(events[i].Value)
	}
	return events
}

func (s *service) storedEvents(events []journal.Event) []journal.Event {
	events = slices.Clone(events)
	for i, e := range events {
		sealed, err := values.Door{}.SealRecord(values.Place{}, e.Body)
		require.NoError(s.t, err)
		open := func(into any) error { return values.Door{}.OpenRecord(values.Place{}, sealed, into) }
		e.Body, err = journal.DecodeBody(journal.KindOf(e.Body), open)
		require.NoError(s.t, err)
		e.Value = s.asBlob(e.Value)
		events[i] = e
	}
	return events
}

func (s *service) storedTwins(twins []journal.Twin) (stored []journal.Twin) {
	sealed, err := values.Door{}.SealRecord(values.Place{}, twins)
	require.NoError(s.t, err)
	require.NoError(s.t, values.Door{}.OpenRecord(values.Place{}, sealed, &stored))
	for i := range stored {
		stored[i].Number, stored[i].Output = i+1, s.asBlob(stored[i].Output)
	}
	return stored
}
