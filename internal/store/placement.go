package store

import (
	"slices"

	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
)

// Only the transaction that stores a new run can tell whether its lane has room, so that is where the run is placed.

// MisplacedError refuses a step whose children do not go where it was decided that they would. Nothing was stored.
type MisplacedError struct {
	// Placements has where each of them would go, by its id.
	Placements map[string]flow.Placement
}

func (*MisplacedError) Error() string { return "a child's lane is not as its parent assumed" }

func laneOf(n *journal.NewRun) journal.Lane { return journal.RunLane(n.Run.Workflow, n.Run.Lane) }

// dependsOnOthers reports whether a run's placement names another run. Such a step is guarded only after the earlier
// steps of its batch in that lane are written.
func (r *newRunRows) dependsOnOthers() bool {
	return r.places && (r.limits.ActsWhenFull() || r.limits.Merges())
}

// touches reports whether a step's run, or one that it starts, is in a lane.
func (p *pending) touches(lane journal.Lane) bool {
	return p.step != nil && (journal.RunLane(p.step.Workflow, p.step.Lane) == lane ||
		slices.ContainsFunc(p.rows.newRuns, func(r *newRunRows) bool { return laneOf(r.NewRun) == lane }))
}

// placeRuns places the runs that a step makes.
func (t *trial) placeRuns(p *pending) error {
	step, misplaced := p.step, false
	placements := map[string]flow.Placement{}
	for _, r := range p.rows.newRuns {
		if !r.places {
			continue
		}
		if r.dependsOnOthers() && r.NewRun == step.NewRun && t.isTaken(r.NewRun) {
			return ErrStale // The request is a repeat, and must find what it found before.
		}
		r.placed = t.lanesToPlace(r).Place(r.NewRun, t.store.opts.ValueBytes, t.now)
		placements[r.Run.ID] = r.placed
		shared := ""
		if r.placed.Action == flow.Join || r.placed.Action == flow.Merge {
			if shared = r.placed.RunID; !t.lockLive(shared, p) {
				return ErrStale
			}
		}
		switch {
		case r.placed.Action == flow.Queue && r.placed.RunID != "" && !t.lockLive(r.placed.RunID, p):
			return ErrStale
		case r.NewRun != step.NewRun:
			misplaced = misplaced || shared != r.Joins || r.placed.Action == flow.Reject
		case step.Began && r.placed.Action != flow.Begin:
			return ErrNoRoom
		}
	}
	if misplaced {
		return &MisplacedError{placements}
	}
	return nil
}

// lockLive keeps a run from ending until the transaction has, and reports whether it is live or one that p makes.
func (b *batch) lockLive(runID string, p *pending) bool {
	if slices.ContainsFunc(p.rows.newRuns, func(r *newRunRows) bool { return r.Run.ID == runID }) {
		return true
	}
	locked, _ := b.exec(`UPDATE runs SET version = version WHERE run_id = ? AND finished_at IS NULL`, runID)
	return locked == 1
}

// isTaken reports whether an earlier start had a new run's id or key.
func (b *batch) isTaken(n *journal.NewRun) (taken bool) {
	if n.Fingerprint != "" {
		_ = b.get(&taken, `
			SELECT EXISTS (SELECT 1 FROM runs WHERE run_id = ?) OR EXISTS (SELECT 1 FROM joined_starts WHERE start_id = ?)
				OR EXISTS (SELECT 1 FROM runs WHERE workflow = ? AND start_key = ?)
				OR EXISTS (SELECT 1 FROM joined_starts WHERE workflow = ? AND start_key = ?)`,
			n.Run.ID, n.Run.ID, n.Run.Workflow, n.StartKey, n.Run.Workflow, n.StartKey)
	}
	return taken
}

// lanesToPlace gives a run's lanes, with all that flow needs to place it.
func (t *trial) lanesToPlace(r *newRunRows) *flow.Lanes {
	key := laneOf(r.NewRun)
	l := t.lane(key, t.now)
	l.limits = r.limits // The rows were prepared under these.
	if !l.placing {
		l.placing = true
		t.readLiveRuns(l)
	}
	lanes := t.lanesOf(key)
	lanes.OthersReady = r.limits.OfWhole() && t.othersReady(key, t.now)
	return lanes
}

func (b *batch) readLiveRuns(l *changedLane) {
	if l.limits.ActsWhenFull() {
		limit := l.limits.LaneLimit()
		_ = b.selectAll(&l.state.Live, `
			SELECT run_id FROM (
				SELECT * FROM (SELECT run_id, 0 AS queued, position AS place FROM `+begunRuns+`? AND lane = ?
					AND replaced = 0 ORDER BY position + 0 LIMIT ?) begun
				UNION ALL SELECT * FROM (SELECT run_id, 1, place FROM work WHERE state = 'queued' AND task = ? AND lane = ?
					AND priority > 0 ORDER BY priority, due_at, place LIMIT ?) waiting
			) live ORDER BY queued, place`, l.key.Name, l.key.Key, limit, l.key.Name, l.key.Key, limit)
	}
	if m := &l.state.Merging; m.RunID != "" {
		var queued bool
		_ = b.get(&queued, `SELECT EXISTS (SELECT 1 FROM work WHERE run_id = ? AND item = ? AND NOT `+isShelved+`)`,
			m.RunID, journal.BeginItem)
		if !queued || m.Batch != (l.limits.Batch != nil) {
			*m = flow.Merging{}
		}
	}
}

// replace cancels a run gracefully, for one that takes its place. One that is queued leaves the queue at once.
func (b *batch) replace(runID, by string, step *Step) {
	b.flushRows()
	b.queue(`
		UPDATE runs SET replaced = 1, put_off_until = NULL, version = version + CASE WHEN status = 'queued' THEN 1 ELSE 0 END
		WHERE run_id = ?`, runID)
	b.queue(`DELETE FROM work WHERE run_id = ? AND item = ?`, runID, journal.BeginItem)
	item, cancel := signalItem()+followsChain, journal.Cancel{Reason: "it was replaced by run " + by, Graceful: true}
	b.queue(insertSignal, item, step.Now.UnixMicro(), encodeSignal(b.door, runID, item, cancel), runID)
}

// followsAny reports whether a step must wait until some earlier ones of its batch are written.
func (p *pending) followsAny(earlier []*pending) bool {
	return p.step != nil && slices.ContainsFunc(p.rows.newRuns, func(r *newRunRows) bool {
		return r.dependsOnOthers() &&
			slices.ContainsFunc(earlier, func(e *pending) bool { return e.touches(laneOf(r.NewRun)) })
	})
}

// namesOthers reports whether a step changes a run that it has joined or replaced. It is written before any later step
// is guarded, since that may be the other run's.
func (p *pending) namesOthers() bool {
	return p.step != nil && slices.ContainsFunc(p.rows.newRuns, func(r *newRunRows) bool { return r.placed.RunID != "" })
}
