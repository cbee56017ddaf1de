package store

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// RunFilter selects runs. A member left at its zero value selects all.
type RunFilter struct {
	Workflow  string
	Status    journal.Status
	Labels    map[string]string
	ErrorType string
	// FinishedAfter includes its instant and FinishedBefore does not, so that adjoining ranges share no run.
	FinishedAfter, FinishedBefore time.Time
	Retried                       *bool
}

// ListRuns returns a page of runs without their results, newest first, and the cursor of the next page, or "".
func (s *Store) ListRuns(
	ctx context.Context, f RunFilter, cursor string, limit int,
) (runs []journal.Run, nextCursor string, err error) {
	query, args, err := listQuery(&f, cursor)
	if err != nil {
		return nil, "", err
	}
	var rows []runRow
	if err := s.selectAll(ctx, &rows, query, append(args, limit+1)...); err != nil {
		return nil, "", err
	}
	if len(rows) > limit {
		rows = rows[:limit]
		nextCursor = strconv.FormatInt(rows[limit-1].Position, 36)
	}
	runs = make([]journal.Run, len(rows))
	for i := range rows {
		if runs[i], err = rows[i].run(); err != nil {
			return nil, "", err
		}
	}
	return runs, nextCursor, nil
}

// listQuery holds only the conditions in use, since one that may be switched off keeps the database from its indexes.
func listQuery(f *RunFilter, cursor string) (query string, args []any, err error) {
	from, position := ` FROM runs r`, `r.position`
	conditions := []string{`TRUE`}
	where := func(used bool, condition string, values ...any) {
		if used {
			conditions, args = append(conditions, condition), append(args, values...)
		}
	}
	for i, name := range slices.Sorted(maps.Keys(f.Labels)) {
		if i == 0 { // The first label's rows, which are in order already, drive the query.
			from, position = ` FROM labels l CROSS JOIN runs r`, `l.position`
			where(true, `r.position = l.position AND l.name = ? AND l.value = ?`, name, f.Labels[name])
			continue
		}
		where(true, `EXISTS (SELECT 1 FROM labels WHERE name = ? AND value = ? AND position = r.position)`,
			name, f.Labels[name])
	}
	if cursor != "" {
		before, err := strconv.ParseInt(cursor, 36, 64)
		if err != nil || before < 1 {
			return "", nil, journal.Refuse(journal.Invalid, journal.ValidationError,
				"cursor is not one that this list gave; pass next_cursor from the page before, or leave it out")
		}
		where(true, position+` < ?`, before)
	}
	where(f.Workflow != "", `r.workflow = ?`, f.Workflow)
	where(f.Status != "", `r.status = ?`, string(f.Status))
	where(f.ErrorType != "", `r.error_type = ?`, f.ErrorType)
	where(!f.FinishedAfter.IsZero(), `r.finished_at >= ?`, micros(f.FinishedAfter))
	where(!f.FinishedBefore.IsZero(), `r.finished_at < ?`, micros(f.FinishedBefore))
	where(f.Retried != nil && *f.Retried, `r.retried_as IS NOT NULL`)
	where(f.Retried != nil && !*f.Retried, `r.retried_as IS NULL`)
	return `SELECT` + runColumns + from + ` WHERE ` + strings.Join(conditions, ` AND `) +
		` ORDER BY ` + position + ` DESC LIMIT ?`, args, nil
}
