package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/satay-go/satay/internal/journal"
)

// Related is how a run stands that another names.
type Related struct {
	ID        string         `db:"run_id"`
	Status    journal.Status `db:"status"`
	Chain     string         `db:"chain"`
	Continued bool           `db:"continued"`
}

const selectRelated = `
	SELECT run_id, status, coalesce(chain, '') AS chain, continued_as IS NOT NULL AS continued FROM runs WHERE `

// RelatedRuns returns, by id, those of the runs that are stored.
func (s *Store) RelatedRuns(ctx context.Context, runIDs []string) (map[string]Related, error) {
	found := make(map[string]Related, len(runIDs))
	for some := range slices.Chunk(runIDs, listLength) {
		var rows []Related
		if err := s.selectAll(ctx, &rows, selectRelated+`run_id `+inList, listOf(some...)...); err != nil {
			return nil, err
		}
		for _, row := range rows {
			found[row.ID] = row
		}
	}
	return found, nil
}

// LatestRuns is Latest for many runs. It leaves out those whose last run has been deleted.
func (s *Store) LatestRuns(ctx context.Context, runIDs []string) (map[string]Related, error) {
	found, err := s.RelatedRuns(ctx, runIDs)
	if err != nil {
		return nil, err
	}
	var chains []string
	members := map[string][]string{}
	for _, id := range runIDs {
		if run, stored := found[id]; !stored || run.Continued {
			chain := cmp.Or(run.Chain, id)
			chains, members[chain] = append(chains, chain), append(members[chain], id)
			delete(found, id)
		}
	}
	for some := range slices.Chunk(chains, listLength) {
		var rows []Related
		if err := s.selectAll(ctx, &rows, selectRelated+`continued_as IS NULL AND position IN (
			SELECT max(position) FROM runs WHERE chain `+inList+` GROUP BY chain)`, listOf(some...)...); err != nil {
			return nil, err
		}
		for _, last := range rows {
			for _, id := range members[last.Chain] {
				found[id] = last
			}
		}
	}
	return found, nil
}
