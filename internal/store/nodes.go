package store

import (
	"context"
	"time"
)

// Join makes this process the node that owns runs, and takes over from the one before it, which the lock on the data
// directory shows to be gone.
func (s *Store) Join(ctx context.Context, now time.Time) error {
	return s.write(ctx, func(t tx) error {
		var dead []string
		if err := t.selectAll(&dead, `SELECT node_id FROM nodes`); err != nil {
			return err
		}
		for _, node := range dead {
			if err := t.countCrash(node, now); err != nil {
				return err
			}
			if err := t.disown(node, now); err != nil {
				return err
			}
		}
		_, err := t.exec(`INSERT INTO nodes (node_id, expires_at) VALUES (?, 0)`, s.node)
		return err
	})
}

// Leave gives up this node's runs after a clean stop. Attempts still in flight will count as lost.
func (s *Store) Leave(ctx context.Context, now time.Time) error {
	return s.write(ctx, func(t tx) error { return t.disown(s.node, now) })
}

// countCrash charges a crash to every run whose code the dead node may have been running.
func (t tx) countCrash(node string, now time.Time) error {
	_, err := t.exec(`
		UPDATE runs SET crashes = crashes + 1
		WHERE (owner IS NULL OR owner = ?) AND run_id IN (
			SELECT run_id FROM work WHERE state = 'in_flight'
			UNION ALL SELECT run_id FROM work WHERE state IN ('timer', 'input') AND task = '' AND due_at <= ?)`,
		node, now.UnixMicro())
	return err
}

// disown frees a node's runs, and leaves each an input. The step that takes it finds the attempts that were lost.
func (t tx) disown(node string, now time.Time) error {
	const owned = `owner = ? AND run_id IN (SELECT run_id FROM work WHERE state = 'in_flight')`
	_, err := t.exec(`
		INSERT INTO work (run_id, item, state, task, due_at)
		SELECT run_id, '!resume', 'input', '', ? FROM runs WHERE `+owned+` ON CONFLICT DO NOTHING`,
		now.UnixMicro(), node)
	if err != nil {
		return err
	}
	if _, err := t.exec(`UPDATE runs SET owner = NULL, version = version + 1 WHERE `+owned, node); err != nil {
		return err
	}
	_, err = t.exec(`DELETE FROM nodes WHERE node_id = ?`, node)
	return err
}
