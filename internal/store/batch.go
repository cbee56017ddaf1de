package store

import (
	"math/bits"
	"slices"
	"strings"
)

// spareStatements is about how many statements a batch holds back besides one for each step.
const spareStatements = 12

// batch is a transaction that many steps share. All their guards go to the database together, and then all the writes
// of those that passed. The bulk of the rows is written by a few statements of many rows each.
type batch struct {
	*tx
	node string

	events []any // rows of insertEvents
	work   []any // rows of putWork
	// retried lists the runs that steps of the batch retry.
	retried []string
	// taken holds the inbox events that steps of the batch consume.
	taken map[int64]bool
	// slots counts the attempts under way of the tasks that have a concurrency, with those that the batch starts.
	slots map[string]int
	// touched lists the inbox queues in which a waiter may now have an event.
	touched []queue
}

// write fills the transaction, and sets each result. revision is the newest known, which it brings up to date.
func (b *batch) write(ready []*pending, lease *Lease, revision *int64) error {
	known := *revision
	b.held = slices.Grow(b.held, len(ready)+spareStatements)
	b.dialect.fence(b.tx, lease, revision)
	var locks []string
	for _, p := range ready {
		locks = append(locks, p.locks...)
	}
	b.dialect.lock(b.tx, locks)

	for _, p := range ready {
		p.guarded, p.result = 0, ErrStale
		switch {
		case p.step == nil:
			p.result = p.apply(b)
		case p.step.Revision < known:
		case !b.slotsAllow(p.step):
			p.result = ErrNoRoom
		default:
			b.guard(p.step, &p.guarded)
		}
	}
	if err := b.sync(); err != nil {
		return err
	}
	b.reserve(ready)
	for _, p := range ready {
		if p.guarded == 0 {
			continue
		}
		if p.step.Revision < *revision {
			return errRevised
		}
		p.result = nil
		b.step(p.step, p.rows)
	}
	insertEvents.run(b.tx, b.events)
	putWork.run(b.tx, b.work)
	b.wakeWaiters() // Last, as it changes rows of the scheduler table.
	return nil
}

// reserve makes room for the rows of the steps whose guards have held.
func (b *batch) reserve(ready []*pending) {
	var events, work int
	for _, p := range ready {
		if p.guarded != 0 {
			events, work = events+len(p.rows.events), work+len(p.rows.work)
		}
	}
	b.events, b.work = slices.Grow(b.events, events), slices.Grow(b.work, work)
}

// bulk is an INSERT written out for 1, 2, 4 and so on rows, so that a handful of prepared statements serves any number.
type bulk struct {
	columns    int
	statements [7]string
}

func newBulk(head string, columns int, tail string) *bulk {
	b := &bulk{columns: columns}
	row := "(?" + strings.Repeat(",?", columns-1) + ")"
	for i := range b.statements {
		b.statements[i] = head + " VALUES " + row + strings.Repeat(","+row, 1<<i-1) + " " + tail
	}
	return b
}

// run inserts the rows whose columns stand one after another in args.
func (b *bulk) run(t *tx, args []any) {
	for len(args) > 0 {
		size := min(bits.Len(uint(len(args)/b.columns)), len(b.statements)) - 1
		taken := b.columns << size
		t.later(b.statements[size], args[:taken]...)
		args = args[taken:]
	}
}

var (
	insertEvents = newBulk(`INSERT INTO events (run_id, seq, type, ts, payload, blob, value, checksum)`, 8, ``)
	insertTwins  = newBulk(`INSERT INTO twins (run_id, number, twin, blob, value, checksum)`, 6, ``)
	putWork      = newBulk(`INSERT INTO work (run_id, item, state, task, due_at)`, 5,
		`ON CONFLICT (run_id, item) DO UPDATE SET state = excluded.state, due_at = excluded.due_at`)
)
