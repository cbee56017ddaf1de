package store

import (
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// spareStatements is about how many statements a batch holds back besides one for each step.
const spareStatements = 12

// batch is a transaction that many steps share. All their guards go to the database together, and then all the writes
// of those that passed. The bulk of the rows is written by a few statements of many rows each.
type batch struct {
	*tx
	store *Store
	node  string

	journal  []any // rows of insertJournal
	work     []any // rows of putWork
	blobRefs []any // rows of insertBlobRefs
	// retried lists the runs that steps of the batch retry.
	retried []string
	// taken holds the messages that steps of the batch consume.
	taken map[int64]bool
	// lanes holds those that have been read, in that order, and now is the latest time of the steps that touch them.
	lanes     []*changedLane
	laneByKey map[journal.Lane]*changedLane
	now       time.Time
	// touched lists the inbox queues in which a waiter may now have a message.
	touched []inboxQueue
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

	written := 0
	writeUpTo := func(end int) error {
		guarded := ready[written:end]
		written = end
		return b.writeGuarded(guarded, revision)
	}
	for i, p := range ready {
		if p.followsAny(ready[written:i]) {
			if err := writeUpTo(i); err != nil {
				return err
			}
		}
		if b.check(p, known); p.namesOthers() {
			if err := writeUpTo(i + 1); err != nil {
				return err
			}
		}
	}
	err := writeUpTo(len(ready))
	b.wakeWaiters() // Last, as it changes rows of the scheduler table.
	return err
}

// check applies a write that is no step, or sends a step's guards on their way.
func (b *batch) check(p *pending, revision int64) {
	p.guarded, p.result = 0, ErrStale
	switch {
	case !b.blobsExist(p.blobs):
		p.result = errBlobGone
	case p.step == nil:
		if p.result = p.apply(b); p.result == nil {
			b.keepBlobs(p.blobs, nil)
		}
	case p.step.Revision >= revision:
		b.guard(p)
	}
}

// writeGuarded writes those of some steps whose guards have held, and the lanes that they changed.
func (b *batch) writeGuarded(guarded []*pending, revision *int64) error {
	if err := b.sync(); err != nil {
		return err
	}
	for _, p := range guarded {
		if p.guarded == 0 {
			continue
		}
		if p.step.Revision < *revision {
			return errRevised
		}
		p.result = nil
		b.keepBlobs(p.blobs, p.rows.owners())
		b.step(p.step, p.rows)
	}
	b.flushRows()
	b.relistLanes()
	return nil
}

// flushRows queues the rows that have been gathered.
func (b *batch) flushRows() {
	insertJournal.each(b.journal, b.queue)
	insertBlobRefs.each(b.blobRefs, b.queue)
	putWork.each(b.work, b.queue)
	b.journal, b.blobRefs, b.work = nil, nil, nil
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

// each gives run the statements that insert the rows whose columns stand one after another in args.
func (b *bulk) each(args []any, run func(query string, args ...any)) {
	for len(args) > 0 {
		size := min(bits.Len(uint(len(args)/b.columns)), len(b.statements)) - 1
		taken := b.columns << size
		run(b.statements[size], args[:taken]...)
		args = args[taken:]
	}
}

var (
	insertJournal  = newBulk(`INSERT INTO journal (run_id, first_seq, last_seq, events, inline)`, 5, ``)
	insertTwins    = newBulk(`INSERT INTO twins (run_id, number, data)`, 3, ``)
	insertBlobRefs = newBulk(`INSERT INTO blob_refs (run_id, hash)`, 2, `ON CONFLICT DO NOTHING`)
	// A row that is shelved stays so: a call whose callback has freed its slot must not take it back by a heartbeat.
	putWork = newBulk(`INSERT INTO work (run_id, item, state, task, due_at, lane, priority, place)`, 8, `
		ON CONFLICT (run_id, item) DO UPDATE SET due_at = excluded.due_at,
			priority = excluded.priority, place = excluded.place,
			state = CASE WHEN work.state = '`+shelved+`' || excluded.state THEN work.state ELSE excluded.state END,
			progress = CASE WHEN excluded.state = 'callback' THEN work.progress END`)
)

// listLength is the most texts that a statement takes after IN.
const listLength = 64

// inList is "IN" with its placeholders. It has one length, so that each statement is prepared once.
var inList = `IN (?` + strings.Repeat(`,?`, listLength-1) + `)`

// listOf fills the placeholders of inList with one to listLength texts.
func listOf(texts ...string) []any {
	args := make([]any, listLength)
	for i := range args {
		args[i] = texts[min(i, len(texts)-1)]
	}
	return args
}
