package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/satay-go/satay/internal/journal"
)

// But for ConfirmReads, the methods in this file are for a Shared store only.

const (
	notifyChannel = "satay"
	// notifyOfNodes sends the empty message, which says that a node has joined or left.
	notifyOfNodes = `SELECT pg_notify('` + notifyChannel + `', '')`
)

func (s *Store) postgres() *postgres { return s.dialect.(*postgres) }

// Renew extends the node's lease, unless it has run out.
func (s *Store) Renew() error {
	d, lease, asked := s.postgres(), s.Lease(), time.Now()
	// A connection that has gone silent is given up while there is still time to try another.
	ctx, cancel := context.WithTimeout(lease.held, s.opts.Lease/2)
	defer cancel()
	result, err := d.leases.ExecContext(ctx, `
		UPDATE nodes SET expires_at = `+databaseNow+` + $1 WHERE node_id = $2 AND expires_at > `+databaseNow,
		s.opts.Lease.Microseconds(), lease.node)
	if ctx.Err() != nil && err != nil {
		// The others are likely silent too, and the node must not keep its runs while it cannot work on them. A database
		// that is only slow still gets a whole lease to answer.
		dropIdle(s.reader, s.writer)
		lease.interrupt(s.opts.Lease / 2)
	}
	if err != nil {
		return unavailable(err)
	}
	if renewed, _ := result.RowsAffected(); renewed == 0 {
		lease.end()
		return unavailable(ErrLeaseLost)
	}
	lease.extend(asked.Add(s.opts.Lease))
	return nil
}

// Reap frees the runs of the nodes whose leases have run out. It returns how many it removed, and how many are left.
func (s *Store) Reap(ctx context.Context, now time.Time) (reaped, live int, err error) {
	var nodes []struct {
		ID      string `db:"node_id"`
		Expired bool   `db:"expired"`
	}
	if err := s.selectAll(ctx, &nodes, `SELECT node_id, expires_at <= `+databaseNow+` AS expired FROM nodes`); err != nil {
		return 0, 0, err
	}
	for _, node := range nodes {
		if !node.Expired {
			live++
			continue
		}
		var removed int64
		err := s.write(ctx, func(t *tx) (err error) {
			t.endStepsOf(node.ID)
			removed, err = t.exec(`DELETE FROM nodes WHERE node_id = ? AND expires_at <= `+databaseNow, node.ID)
			if removed == 1 {
				t.countCrash(node.ID, now)
				t.disown(node.ID, now)
			}
			return err
		})
		if err != nil {
			return reaped, live, err
		}
		reaped += int(removed)
	}
	return reaped, live, nil
}

// ConfirmReads returns once all that has been read is on the synchronous standby, if there is one. It comes before a
// request is acknowledged by what an earlier one wrote: if that one's wait for the standby was broken off, the primary
// shows its commit all the same, and a failover would undo it.
func (s *Store) ConfirmReads() error {
	if !s.Shared() {
		return nil
	}
	return s.enqueueWrite(&pending{apply: func(*batch) error { return nil }}) // The fence's lock is a write.
}

// Notify sends a message of less than 8000 bytes to the nodes that are listening now. It is sent outside the steps'
// transactions, because it takes a lock on the whole database while it commits.
func (s *Store) Notify(ctx context.Context, message string) error {
	ctx, cancel := s.bound(ctx)
	defer cancel()
	_, err := s.writer.ExecContext(ctx, `SELECT pg_notify($1, $2), set_config('synchronous_commit', 'off', true)`,
		notifyChannel, message)
	return unavailable(err)
}

// Listen passes on every node's messages, this one's too, until ctx ends or its connection breaks or is given up.
func (s *Store) Listen(ctx context.Context, receive func(message string)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.Lease().statements(), cancel)()
	conn, err := connect(ctx, s.postgres().hosts, func(config *pgx.ConnConfig) (*pgx.Conn, error) {
		config.RuntimeParams["application_name"] += " listener"
		return pgx.ConnectConfig(ctx, config)
	})
	if err != nil {
		return fmt.Errorf("connect: %w", err)
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, `LISTEN `+notifyChannel); err != nil {
		return fmt.Errorf("listen: %w", err)
	}
	for {
		notification, err := conn.WaitForNotification(ctx)
		if err != nil {
			return fmt.Errorf("wait for a notification: %w", err)
		}
		receive(notification.Payload)
	}
}

// Progress is how far a run has got.
type Progress struct {
	RunID   string         `db:"run_id"`
	LastSeq int64          `db:"last_seq"`
	Status  journal.Status `db:"status"`
	Retried bool           `db:"retried"`
}

// Progress tells of many runs in one query. It leaves out those that do not exist.
func (s *Store) Progress(ctx context.Context, runIDs []string) (progress []Progress, err error) {
	err = s.selectAll(ctx, &progress,
		`SELECT run_id, last_seq, status, retried_as IS NOT NULL AS retried FROM runs WHERE run_id = ANY(?)`, runIDs)
	return progress, err
}
