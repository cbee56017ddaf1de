package store

import (
	"context"
	"time"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
)

// ListedLane is a lane that has work queued, and is not known to be full.
type ListedLane struct {
	journal.Lane
	flow.State
}

const isListed = `l.ready_at IS NOT NULL AND l.blocked = 0`

// ListedLanes returns the first of a task's or workflow's listed lanes, up to limit of each priority, whether or not
// they are ready yet.
func (s *Store) ListedLanes(ctx context.Context, whole journal.Lane, limit int) ([]ListedLane, error) {
	limits, lane := s.limitsOf(whole), journal.Lane{State: whole.State, Name: whole.Name}
	query, args := byPriority(`
		SELECT l.lane, `+laneColumns+`, `+countHeld(whole.State, `l.name`, `l.lane`)+` AS held
		FROM lanes l WHERE `+isListed+` AND l.state = ? AND l.name = ? AND l.priority = %d
		ORDER BY l.ready_at, l.place LIMIT ?`, limits.LaneLimit(), string(whole.State), whole.Name, limit)
	var rows []laneRow
	err := s.selectAll(ctx, &rows, query, args...)
	listed := make([]ListedLane, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		lane.Key = rows[i].Key
		listed[i].Lane = lane
		listed[i].State, err = rows[i].state()
	}
	return listed, err
}

// othersReady reports whether a sibling of a lane has work that is ready.
func (b *batch) othersReady(lane journal.Lane, now time.Time) bool {
	var found []int
	_ = b.selectAll(&found, `
		SELECT 1 FROM lanes l WHERE `+isListed+` AND l.state = ? AND l.name = ? AND l.priority IN (1, 2, 3, 4, 5)
			AND l.ready_at <= ? AND l.lane NOT IN (?, '') LIMIT 1`, string(lane.State), lane.Name, now.UnixMicro(), lane.Key)
	// The lane "" stays listed while it is full.
	unnamed := b.lane(journal.Lane{State: lane.State, Name: lane.Name}, now)
	return len(found) > 0 ||
		lane.Key != "" && unnamed.state.HasDue(now) && unnamed.limits.On(unnamed.key).Room(&unnamed.state, now) > 0
}

// LaneFront returns a lane's first rows that are due, up to limit of each priority. It passes over runs that are put
// off, and those of other nodes unless everyNode is set.
func (s *Store) LaneFront(
	ctx context.Context, lane journal.Lane, limit int, everyNode bool, now time.Time,
) ([]DueWork, error) {
	node := s.Lease().node
	query, args := byPriority(selectDue+` AND w.state = ? AND w.task = ? AND w.lane = ? AND w.priority = %d
		AND w.due_at <= ? ORDER BY w.due_at, w.place LIMIT ?`,
		append(s.dueArguments(node, everyNode), string(lane.State), lane.Name, lane.Key, now.UnixMicro(), limit)...)
	return s.selectDue(ctx, Queue{lane.State, lane.Name}, node, query, args...)
}
