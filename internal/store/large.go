package store

import "context"

type largeReadKey struct{}

// BeforeLargeRead gives a context under which the store calls turn before it reads a blob of a run's journal. So a
// caller can have large reads queue, with no small one behind them.
func BeforeLargeRead(ctx context.Context, turn func() error) context.Context {
	return context.WithValue(ctx, largeReadKey{}, turn)
}

// awaitTurn does that if any event e of the run r that meets the condition has a blob.
func (s *Store) awaitTurn(ctx context.Context, runID, condition string, args ...any) error {
	turn, wanted := ctx.Value(largeReadKey{}).(func() error)
	if !wanted {
		return nil
	}
	var found []int
	err := s.selectAll(ctx, &found, `
		SELECT 1 FROM runs r CROSS JOIN events e
		WHERE `+condition+` AND r.run_id = ? AND e.run_id = r.run_id AND e.blob IS NOT NULL LIMIT 1`, append(args, runID)...)
	if err != nil || len(found) == 0 {
		return err
	}
	return turn()
}
