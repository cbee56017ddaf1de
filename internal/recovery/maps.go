package recovery

import (
	"context"
	"slices"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
)

// Map and MapItem are what Maps gives.
type (
	Map     = machine.Map
	MapItem = machine.MapItem
)

// Maps says how the items of a run's maps stand. ok is false if the run's code does not replay its journal.
func (s *Sources) Maps(ctx context.Context, runID string) (maps []Map, ok bool, err error) {
	run, err := s.Store.Run(ctx, runID)
	if err != nil {
		return nil, false, err
	}
	source, err := s.source(ctx, &run)
	if err != nil || !slices.ContainsFunc(source.Events, startedByItem) {
		return nil, true, err
	}
	err = machine.Guarded(func() error {
		events := (&history{Source: source}).safeEvents()
		maps, ok = machine.TallyMaps(s.Machine, source.Code, events, journal.PatchesOf(source.Events))
		return nil
	})
	return maps, ok, err
}

func startedByItem(e journal.Event) bool {
	b, ok := e.Body.(journal.Scheduling)
	return ok && b.Scheduled().Item != ""
}
