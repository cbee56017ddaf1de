package store

import (
	"context"
	"maps"
	"strings"
)

// Label is one of a run's labels.
type Label struct{ Name, Value string }

// withLabelsInUse returns the filter without the labels in AnyOfLabels that no run has, or nil if no run can match.
// That nearly always leaves one label of each list, which moves to Labels, where an index can lead the search.
func (s *Store) withLabelsInUse(ctx context.Context, f *RunFilter) (*RunFilter, error) {
	narrowed := *f
	narrowed.Labels, narrowed.AnyOfLabels = map[string]string{}, nil
	maps.Copy(narrowed.Labels, f.Labels)
	for _, labels := range f.AnyOfLabels {
		var inUse []Label
		for _, label := range labels {
			var found []int
			err := s.selectAll(ctx, &found, `SELECT 1 FROM labels WHERE name = ? AND value = ? LIMIT 1`,
				label.Name, label.Value)
			if err != nil {
				return nil, err
			}
			if len(found) > 0 {
				inUse = append(inUse, label)
			}
		}
		if len(inUse) == 0 {
			return nil, nil
		}
		if _, taken := narrowed.Labels[inUse[0].Name]; taken || len(inUse) > 1 {
			narrowed.AnyOfLabels = append(narrowed.AnyOfLabels, inUse)
		} else {
			narrowed.Labels[inUse[0].Name] = inUse[0].Value
		}
	}
	return &narrowed, nil
}

// hasAnyOf is the condition that the run r has one of the labels.
func hasAnyOf(labels []Label) (condition string, args []any) {
	var each []string
	for _, label := range labels {
		each = append(each, `EXISTS (SELECT 1 FROM labels WHERE name = ? AND value = ? AND position = r.position)`)
		args = append(args, label.Name, label.Value)
	}
	return `(` + strings.Join(each, ` OR `) + `)`, args
}
