package store

import (
	"math/bits"
	"strings"
)

// batch is a transaction that many steps share. Guards run at once. The bulk of the rows is held back and written by
// a few statements of many rows each, which costs far less than a statement for each.
type batch struct {
	tx
	node string

	events []any // rows of insertEvents
	work   []any // rows of putWork
	// touched lists the inbox queues in which a waiter may now have an event.
	touched []queue
}

// flush writes what was held back. Waking comes last, as it changes rows of the scheduler table.
func (b *batch) flush() error {
	if err := insertEvents.run(b.tx, b.events); err != nil {
		return err
	}
	if err := putWork.run(b.tx, b.work); err != nil {
		return err
	}
	return b.wakeWaiters()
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
func (b *bulk) run(t tx, args []any) error {
	for len(args) > 0 {
		size := min(bits.Len(uint(len(args)/b.columns)), len(b.statements)) - 1
		taken := b.columns << size
		if _, err := t.exec(b.statements[size], args[:taken]...); err != nil {
			return err
		}
		args = args[taken:]
	}
	return nil
}

var (
	insertEvents = newBulk(`INSERT INTO events (run_id, seq, type, ts, payload, blob, value)`, 7, ``)
	insertTwins  = newBulk(`INSERT INTO twins (run_id, number, twin, blob, value)`, 5, ``)
	putWork      = newBulk(`INSERT INTO work (run_id, item, state, task, due_at)`, 5,
		`ON CONFLICT (run_id, item) DO UPDATE SET state = excluded.state, due_at = excluded.due_at`)
)
