package store

import (
	"context"
	"time"

	"github.com/satay-go/satay/internal/journal"

	"github.com/google/uuid"

	"github.com/satay-go/satay/internal/values"
)

// Join takes a new lease, under a new name, and frees the runs of the nodes that are known to be gone: this process's
// earlier self, and on SQLite, where the lock on the data directory proves it, every other.
func (s *Store) Join(ctx context.Context, now time.Time) error {
	old, lease, asked := s.Lease(), newLease(uuid.NewString()), time.Now()
	old.end()
	s.choosing.Lock()
	defer s.choosing.Unlock()
	lease.Since = now
	ctx = context.WithoutCancel(ctx)
	if s.Shared() {
		lease.extend(asked.Add(s.opts.Lease))
		ctx = lease.held
		if old != nil {
			dropIdle(s.reader, s.writer, s.postgres().leases) // Their silence may be why the lease ran out.
		}
	}
	var key *values.Key
	_, err := s.tryWrite(ctx, func(t *tx) (err error) {
		if old == nil {
			if err := t.recordClock(s.opts.ManualClock, s.Shared()); err != nil {
				return err
			}
		}
		s.addNode(t, old, lease, now)
		key, err = s.chooseKey(t, lease.node)
		s.announceKeys(t, lease.node, key)
		return err
	})
	if err != nil {
		lease.end()
		return unavailable(err)
	}
	s.writeWith(key)
	s.lease.Store(lease)
	return nil
}

func (s *Store) addNode(t *tx, old, lease *Lease, now time.Time) {
	if s.Shared() {
		if old != nil {
			t.endStepsOf(old.node)
			t.disown(old.node, now)
		}
		t.queue(`INSERT INTO nodes (node_id, expires_at, schema_version) VALUES (?, `+databaseNow+` + ?, ?)`,
			lease.node, s.opts.Lease.Microseconds(), knownSchema)
		t.queue(notifyOfNodes)
		return
	}
	var dead []string
	_ = t.selectAll(&dead, `SELECT node_id FROM nodes`) // A failure sticks to the transaction.
	for _, node := range dead {
		t.countCrash(node, now)
		t.disown(node, now)
	}
	t.queue(`INSERT INTO nodes (node_id, expires_at, schema_version) VALUES (?, 0, ?)`, lease.node, knownSchema)
}

// Leave gives up this node's runs after a clean stop. Attempts still in flight will count as lost.
func (s *Store) Leave(ctx context.Context, now time.Time) error {
	lease := s.Lease()
	defer lease.end()
	return s.write(ctx, func(t *tx) error {
		t.takeBackStrikes(lease.node)
		if t.disown(lease.node, now); s.Shared() {
			t.queue(notifyOfNodes)
		}
		return nil
	})
}

// hasAttempts holds for a run that has requests open. Such a run is always running, and the status has an index.
const hasAttempts = `status = 'running' AND in_flight > 0`

// countCrash charges a crash to every run whose code the dead node may have been running.
func (t *tx) countCrash(node string, now time.Time) {
	t.queue(`
		UPDATE runs SET crashes = crashes + 1
		WHERE (owner IS NULL OR owner = ?) AND run_id IN (
			SELECT run_id FROM runs WHERE `+hasAttempts+`
			UNION ALL SELECT run_id FROM work WHERE state = 'input' AND due_at <= ?
			UNION ALL SELECT run_id FROM `+timedRows+` AND `+periodOfRow+` <= ? AND due_at <= ?)`,
		node, now.UnixMicro(), periodOf(now), now.UnixMicro())
}

// takeBackStrikes is for a node that stops cleanly while runs are on trial there, since those have not killed it.
func (t *tx) takeBackStrikes(node string) {
	t.queue(`
		UPDATE runs SET strikes = strikes - 1 WHERE owner = ? AND strikes > 0
			AND run_id IN (SELECT run_id FROM work WHERE state = 'input' AND item = ?)`, node, journal.AdvanceItem)
}

// disown removes a node, and leaves an input for each run for which it had attempts in flight. The step that takes
// that input finds the attempts that were lost.
func (t *tx) disown(node string, now time.Time) {
	const owned = `owner = ? AND ` + hasAttempts
	t.queue(`DELETE FROM nodes WHERE node_id = ?`, node) // First, as it waits for the node's last transaction.
	t.queue(insertResume+owned+` ON CONFLICT DO NOTHING`, now.UnixMicro(), node)
	t.queue(`UPDATE runs SET owner = NULL, version = version + 1 WHERE `+owned, node)
}

// LiveNodes counts the nodes that hold a lease on a shared store.
func (s *Store) LiveNodes(ctx context.Context) (live int, err error) {
	err = s.get(ctx, &live, `SELECT count(*) FROM nodes WHERE expires_at > `+databaseNow)
	return live, err
}
