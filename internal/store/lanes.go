package store

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
)

// A lane has a row in "lanes" while it has work queued or something to remember. Only a transaction that holds the
// lane's laneLock changes that row or the lane's queue, but for the end of a run or an attempt in the lane "".

// laneLock is shared by a lane and its siblings.
func laneLock(lane journal.Lane) string { return "lanes " + string(lane.State) + " " + lane.Name }

// SetLimits says where the store finds a task's or workflow's limits, and the clock that rates go by. It must be called
// before any step is committed.
func (s *Store) SetLimits(of func(journal.Lane) flow.Limits, now func() time.Time) {
	s.limitsOf, s.now = of, now
}

// Limits gives the present limits of a lane's task or workflow.
func (s *Store) Limits(lane journal.Lane) flow.Limits { return s.limitsOf(lane) }

// nextPlace gives a number that is greater than any before it on this node, and roughly on all.
func (s *Store) nextPlace() int64 {
	for {
		last := s.lastPlace.Load()
		if next := max(last+1, time.Now().UnixMicro()); s.lastPlace.CompareAndSwap(last, next) {
			return next
		}
	}
}

// selector is the selectAll of a transaction or of the store.
type selector func(dest any, query string, args ...any) error

func (s *Store) selector(ctx context.Context) selector {
	return func(dest any, query string, args ...any) error { return s.selectAll(ctx, dest, query, args...) }
}

// These select, from the name and then the key of a lane, those who hold its slots. Any priority leads to an index.
const (
	hasBegun     = `finished_at IS NULL AND status <> 'queued'`
	begunRuns    = `runs WHERE ` + hasBegun + ` AND workflow = `
	openAttempts = `work WHERE state IN ('in_flight', 'callback') AND priority > 0 AND task = `
)

// countHeld is the expression for a lane's Held, which counts no further than the argument that it ends with.
func countHeld(state journal.WorkState, name, key string) string {
	holders := openAttempts + name
	if state == journal.WorkQueued {
		holders = begunRuns + name
	}
	if key != "" {
		holders += ` AND lane = ` + key
	}
	return `(SELECT count(*) FROM (SELECT 1 FROM ` + holders + ` LIMIT ?) held)`
}

// countedBeyond is how far past its limit a lane's slots are counted, in case a step frees that many first.
const countedBeyond = 512

func countLimit(limit flow.Limit) int {
	if limit.Concurrency == 0 {
		return 0
	}
	return limit.Concurrency + countedBeyond
}

const laneColumns = `l.head_at, l.priority, l.ready_at, l.place, l.blocked, l.memory`

type laneRow struct {
	Key      string        `db:"lane"`
	HeadAt   sql.NullInt64 `db:"head_at"`
	Priority sql.NullInt64 `db:"priority"`
	ReadyAt  sql.NullInt64 `db:"ready_at"`
	Place    sql.NullInt64 `db:"place"`
	Blocked  sql.NullInt64 `db:"blocked"`
	Memory   []byte        `db:"memory"`
	Held     int           `db:"held"`
}

func (r *laneRow) state() (flow.State, error) {
	state := flow.State{Held: r.Held, Listing: flow.Listing{
		HeadAt: timeOrZero(r.HeadAt), Blocked: r.Blocked.Int64 != 0,
		Rank: flow.Rank{Priority: int(r.Priority.Int64), DueAt: timeOrZero(r.ReadyAt), Place: r.Place.Int64},
	}}
	err := fromJSONColumn(r.Memory, &state.Memory)
	return state, err
}

// readLane gives a lane's state, and whether it has a row.
func readLane(selectAll selector, lane journal.Lane, limits *flow.Limits) (state flow.State, stored bool, err error) {
	held, args := countHeld(lane.State, `?`, `?`), []any{lane.Name, lane.Key}
	if lane.Key == journal.WholeKey {
		held, args = countHeld(lane.State, `?`, ``), args[:1]
	}
	var rows []laneRow
	err = selectAll(&rows, `SELECT `+laneColumns+`, `+held+` AS held
		FROM (SELECT 1) one LEFT JOIN lanes l ON l.state = ? AND l.name = ? AND l.lane = ?`,
		append(args, countLimit(limits.On(lane)), string(lane.State), lane.Name, lane.Key)...)
	if err != nil || len(rows) == 0 {
		return state, false, err
	}
	state, err = rows[0].state()
	return state, rows[0].Memory != nil, err
}

// LaneState reads the state of a lane, or of all of a task's or workflow's lanes together.
func (s *Store) LaneState(ctx context.Context, lane journal.Lane) (flow.State, error) {
	limits := s.limitsOf(lane)
	state, _, err := readLane(s.selector(ctx), lane, &limits)
	return state, err
}

// Lanes reads the two states that work in a lane answers to.
func (s *Store) Lanes(ctx context.Context, lane journal.Lane) (*flow.Lanes, error) {
	own, err := s.LaneState(ctx, lane)
	if err != nil {
		return nil, err
	}
	whole, err := s.LaneState(ctx, lane.Whole())
	return &flow.Lanes{Limits: new(s.limitsOf(lane)), Key: lane, Lane: &own, Whole: &whole}, err
}

// byPriority repeats a query, which has "priority = %d", and its arguments for each priority in turn.
func byPriority(query string, args ...any) (union string, all []any) {
	var each []string
	for priority := journal.FirstPriority; priority <= journal.LastPriority; priority++ {
		each, all = append(each, `SELECT * FROM (`+fmt.Sprintf(query, priority)+`) p`), append(all, args...)
	}
	return strings.Join(each, ` UNION ALL `), all
}

// relist writes the row of a lane whose queue or memory has changed.
func (b *batch) relist(lane journal.Lane, changed *changedLane, now time.Time) {
	limit, state := changed.limits.On(lane), &changed.state
	if lane.Key != journal.WholeKey {
		var heads []struct {
			Priority int   `db:"priority"`
			DueAt    int64 `db:"due_at"`
			Place    int64 `db:"place"`
		}
		if changed.requeued || state.Rank.Priority != 0 {
			query, args := byPriority(`
				SELECT priority, due_at, place FROM work WHERE state = ? AND task = ? AND lane = ? AND priority = %d
				ORDER BY due_at, place LIMIT 1`, string(lane.State), lane.Name, lane.Key)
			_ = b.selectAll(&heads, query+` ORDER BY priority`, args...) // A failure sticks to the transaction.
		}
		ranks := make([]flow.Rank, len(heads))
		for i, head := range heads {
			ranks[i] = flow.Rank{Priority: head.Priority, DueAt: fromMicros(head.DueAt), Place: head.Place}
		}
		if len(ranks) > 0 && limit.Concurrency > 0 {
			_ = b.get(&state.Held, `SELECT `+countHeld(lane.State, `?`, `?`), lane.Name, lane.Key, limit.Concurrency)
		}
		limit.Relist(lane, state, ranks, changed.served, b.store.nextPlace(), now)
	} else if state.Served > 0 {
		var queued []int
		_ = b.selectAll(&queued, `SELECT 1 FROM work WHERE state = ? AND task = ? LIMIT 1`, string(lane.State), lane.Name)
		state.Served *= len(queued)
	}
	b.writeLane(lane, changed, limit.ForgetAt(state), now)
}

func (b *batch) writeLane(lane journal.Lane, changed *changedLane, forgetAt, now time.Time) {
	state := &changed.state
	switch {
	case state.Rank.Priority != 0:
		forgetAt = time.Time{}
	case forgetAt.After(now):
	case state.Served > 0:
		forgetAt = now // isIdle keeps it while work is queued. By then no limit may be left that would write it again.
	default:
		if changed.stored {
			b.queue(`DELETE FROM lanes WHERE state = ? AND name = ? AND lane = ?`, string(lane.State), lane.Name, lane.Key)
		}
		return
	}
	b.queue(`
		INSERT INTO lanes (state, name, lane, head_at, priority, ready_at, place, blocked, probe_at, forget_at, memory)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (state, name, lane) DO UPDATE SET head_at = excluded.head_at, priority = excluded.priority,
			ready_at = excluded.ready_at, place = excluded.place, blocked = excluded.blocked,
			probe_at = excluded.probe_at, forget_at = excluded.forget_at, memory = excluded.memory`,
		string(lane.State), lane.Name, lane.Key, micros(state.HeadAt), state.Rank.Priority, micros(state.Rank.DueAt),
		state.Rank.Place, flag(state.Blocked), micros(state.Breaker.ProbeAt), micros(forgetAt),
		jsonColumn(&state.Memory, false))
}

// unblock has the scheduler look at a lane in which a slot has been freed.
func (t *tx) unblock(lane journal.Lane) {
	t.queue(`UPDATE lanes SET blocked = 0 WHERE state = ? AND name = ? AND lane = ? AND blocked = 1`,
		string(lane.State), lane.Name, lane.Key)
}

// unblockAll has the scheduler look at every lane of a task or workflow whose limits may have changed.
func (t *tx) unblockAll(whole journal.Lane) {
	t.dialect.lock(t, []string{laneLock(whole)})
	t.queue(`
		UPDATE lanes SET blocked = 0, ready_at = head_at
		WHERE state = ? AND name = ? AND (blocked = 1 OR ready_at > head_at)`, string(whole.State), whole.Name)
}

// Unblock is unblockAll for a node that has just learned of new limits, and may have listed lanes under the old.
func (s *Store) Unblock(ctx context.Context, whole journal.Lane) error {
	return s.write(ctx, func(t *tx) error {
		t.unblockAll(whole)
		return nil
	})
}

// Relist corrects the listing of lanes, of one task or workflow, that are listed as ready and have no room.
func (s *Store) Relist(lanes []journal.Lane, now time.Time) error {
	return s.enqueueWrite(&pending{locks: []string{laneLock(lanes[0])}, apply: func(b *batch) error {
		for _, lane := range lanes {
			b.lane(lane, now).requeued = true
		}
		return nil
	}})
}

// isIdle takes the time, and then journal.WholeKey.
const isIdle = `forget_at <= ?
	AND (lane <> ? OR NOT EXISTS (SELECT 1 FROM work w WHERE w.state = lanes.state AND w.task = lanes.name))`

// ForgetIdleLanes deletes a batch of the rows that have nothing left to remember, and reports whether there may be
// more.
func (s *Store) ForgetIdleLanes(ctx context.Context, now time.Time) (more bool, err error) {
	const batch = 256
	var idle []struct{ State, Name, Lane string }
	err = s.selectAll(ctx, &idle, `SELECT state, name, lane FROM lanes WHERE `+isIdle+` LIMIT ?`,
		now.UnixMicro(), journal.WholeKey, batch)
	if err != nil || len(idle) == 0 {
		return false, err
	}
	return len(idle) == batch, s.write(ctx, func(t *tx) error {
		var locks []string
		for _, l := range idle {
			locks = append(locks, laneLock(journal.Lane{State: journal.WorkState(l.State), Name: l.Name}))
		}
		t.dialect.lock(t, locks)
		for _, l := range idle {
			t.queue(`DELETE FROM lanes WHERE state = ? AND name = ? AND lane = ? AND `+isIdle,
				l.State, l.Name, l.Lane, now.UnixMicro(), journal.WholeKey)
		}
		return nil
	})
}
