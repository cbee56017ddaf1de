package flow

import (
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// MaxMerged bounds the starts that share one queued run, each of which is an event of its journal.
const MaxMerged = 10_000

// Action is what becomes of a new run.
type Action int

// The actions.
const (
	Begin  Action = iota // it is stored with a slot
	Queue                // it is stored as queued
	Join                 // it is not stored: a live run stands in for it
	Merge                // it is not stored: a queued run gets its input
	Reject               // it is not stored
)

// Placement is where a new run goes.
type Placement struct {
	Action Action
	// RunID is the run that is joined or merged into, or that fills the lane. With Queue, it is the one to replace, if
	// any.
	RunID string
	// DueAt is when the queued run may begin, with Queue and Merge.
	DueAt time.Time
}

// Stored reports whether the new run comes to exist.
func (p *Placement) Stored() bool { return p.Action == Begin || p.Action == Queue }

// Merging is the queued run of a lane into which starts are merged. The store clears it once that run has begun.
type Merging struct {
	RunID   string    `json:"run_id"`
	FirstAt time.Time `json:"first_at"`
	Starts  int       `json:"starts"`
	// Bytes is the size of a batch's input.
	Bytes int  `json:"bytes"`
	Batch bool `json:"batch,omitempty"`
}

// Place decides where a new run goes, and changes the lanes as if it had gone there. maxBytes bounds a batch's input.
func (ls *Lanes) Place(n *journal.NewRun, maxBytes int, now time.Time) Placement {
	limits, lane := ls.Limits, ls.Lane
	shares := n.Sharing == journal.AsConfigured || n.Sharing == journal.NeverRejected
	if shares && limits.Merges() {
		return ls.merge(n, maxBytes, now)
	}
	placed := Placement{Action: Queue, DueAt: n.DueAt()}
	if limits.ActsWhenFull() && len(lane.Live) >= limits.LaneLimit() {
		switch oldest := lane.Live[0]; {
		case n.Sharing == journal.AlwaysQueued, n.Sharing == journal.NeverRejected && limits.WhenFull == WhenFullReject:
		case !shares || limits.WhenFull == WhenFullReject:
			return Placement{Action: Reject, RunID: oldest}
		case limits.WhenFull == WhenFullJoin:
			return Placement{Action: Join, RunID: oldest}
		default:
			placed.RunID, lane.Live = oldest, lane.Live[1:]
		}
	}
	if limits.ActsWhenFull() {
		lane.Live = append(lane.Live[:len(lane.Live):len(lane.Live)], n.Run.ID)
	}
	if due := !placed.DueAt.After(now); due && placed.RunID == "" && ls.Take(false, now) {
		return Placement{Action: Begin}
	} else if due && !lane.HasDue(now) { // Later runs of the same transaction must queue behind this one.
		lane.Listing = Listing{HeadAt: now, Rank: Rank{Priority: journal.DefaultPriority, DueAt: now}}
	}
	return placed
}

func (ls *Lanes) merge(n *journal.NewRun, maxBytes int, now time.Time) Placement {
	m, batch, size := &ls.Lane.Merging, ls.Limits.Batch, n.Events[0].Value.Size()+len(",")
	placed := Placement{Action: Merge, RunID: m.RunID}
	if m.RunID == "" || m.Starts >= MaxMerged || batch != nil && (m.Starts >= batch.Size || m.Bytes+size > maxBytes) {
		*m, placed = Merging{RunID: n.Run.ID, FirstAt: now, Bytes: len("]"), Batch: batch != nil}, Placement{Action: Queue}
	}
	m.Starts, m.Bytes = m.Starts+1, m.Bytes+size
	switch debounce := ls.Limits.Debounce; {
	case batch != nil:
		if placed.DueAt = m.FirstAt.Add(Seconds(batch.Period)); m.Starts == batch.Size && now.Before(placed.DueAt) {
			placed.DueAt = now
		}
	default:
		placed.DueAt = now.Add(Seconds(debounce.Period))
		if last := m.FirstAt.Add(Seconds(debounce.MaxWait)); debounce.MaxWait > 0 && last.Before(placed.DueAt) {
			placed.DueAt = last
		}
	}
	return placed
}

// Busy is the refusal of a start that is rejected, or the error of such a child.
func (p *Placement) Busy() string {
	return "the lane is full, and the workflow's when_full does not let this run queue; run " + p.RunID +
		" is live there, so wait for its end or cancel it"
}
