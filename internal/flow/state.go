package flow

import (
	"math"
	"time"

	"github.com/satay-go/satay/internal/journal"
)

// burst is how much of a rate may be used at once. Work is spread evenly, but timers are not exact.
const burst = 50 * time.Millisecond

// State is what the store knows of a lane, or of all lanes together. That of an idle lane is the zero value, and takes
// no row. Its Memory is stored as JSON.
type State struct {
	Memory
	Listing
	// Held counts the slots that are taken. It is counted from the rows of those who hold them, so none can leak.
	Held int
	// Live lists a workflow's live runs in the lane, oldest first and as many as fill it, if when_full needs that.
	Live []string
}

// Memory is what a lane remembers of earlier work.
type Memory struct {
	// TakenAt is when the last slot was taken, as the rate counts it.
	TakenAt time.Time `json:"taken_at,omitzero"`
	// Served counts what has left the queue since that was last empty.
	Served  int          `json:"served,omitempty"`
	Breaker BreakerState `json:"breaker,omitzero"`
	Merging Merging      `json:"merging,omitzero"`
}

// Listing is a lane's place among those that have work queued. It is the zero value for a lane that has none.
type Listing struct {
	// HeadAt is when the first of that work is due.
	HeadAt time.Time
	// Rank orders the lanes, and its DueAt is when this one may go on.
	Rank Rank
	// Blocked says that the lane is full, so that it is not looked at until one of its slots is freed.
	Blocked bool
}

// HasDue reports whether the lane has queued work that is due.
func (l *Listing) HasDue(now time.Time) bool { return l.Rank.Priority != 0 && !l.HeadAt.After(now) }

// Limit is the limits on one State.
type Limit struct {
	Concurrency int
	Rate        float64
	Breaker     *Breaker
}

// On gives the limits on a lane, or on all lanes together.
func (l *Limits) On(lane journal.Lane) Limit {
	if lane.Key == journal.WholeKey {
		return Limit{l.Concurrency, l.Rate, l.Breaker}
	}
	return Limit{l.LaneLimit(), l.LaneRate, l.Breaker}
}

func (l Limit) interval() time.Duration { return time.Duration(float64(time.Second) / l.Rate) }

// nextTake is when, as the rate counts it, the next slot may be taken.
func (l Limit) nextTake(s *State, now time.Time) time.Time {
	return later(s.TakenAt.Add(l.interval()), now.Add(-max(burst-l.interval(), 0)))
}

// Full reports whether every slot is taken.
func (l Limit) Full(s *State) bool { return l.Concurrency > 0 && s.Held >= l.Concurrency }

// Probing reports whether the breaker is open.
func (l Limit) Probing(s *State) bool { return l.Breaker != nil && s.Breaker.Open() }

// ReadyAt is from when the rate and the breaker allow another slot to be taken. It may be the zero time.
func (l Limit) ReadyAt(s *State) (at time.Time) {
	if l.Rate > 0 && !s.TakenAt.IsZero() {
		at = s.TakenAt.Add(l.interval() + time.Microsecond - 1).Truncate(time.Microsecond)
	}
	if l.Probing(s) {
		at = later(at, s.Breaker.ProbeAt)
	}
	return at
}

// Room is how many more slots may be taken now.
func (l Limit) Room(s *State, now time.Time) int {
	if l.ReadyAt(s).After(now) {
		return 0
	}
	room := math.MaxInt32
	if l.Concurrency > 0 {
		room = max(l.Concurrency-s.Held, 0)
	}
	if l.Rate > 0 {
		room = min(room, 1+int(now.Sub(l.nextTake(s, now))/l.interval()))
	}
	if l.Probing(s) {
		room = min(room, 1)
	}
	return room
}

// Take takes a slot for which there is Room.
func (l Limit) Take(s *State, now time.Time) {
	if s.Held++; l.Rate > 0 {
		s.TakenAt = l.nextTake(s, now)
	}
	if l.Probing(s) {
		s.Breaker.ProbeAt = now.Add(Seconds(l.Breaker.Cooldown))
	}
}

// ForgetAt is from when a lane that has nothing queued need not be remembered.
func (l Limit) ForgetAt(s *State) (at time.Time) {
	if l.Rate > 0 && !s.TakenAt.IsZero() {
		at = s.TakenAt.Add(l.interval() + burst)
	}
	if l.Breaker != nil {
		at = later(at, s.Breaker.ForgetAt)
	}
	return at
}

// Relist gives a lane its Listing. heads has the first queued item of each priority that has any. A lane of calls goes
// to the back when it has been served, where place puts it after any other. A lane of runs stands where its next run
// does.
func (l Limit) Relist(lane journal.Lane, s *State, heads []Rank, served bool, place int64, now time.Time) {
	old := s.Listing
	if len(heads) == 0 {
		s.Listing, s.Served = Listing{}, 0
		return
	}
	// Work that has no lane does not wake its lane when it ends, so that one is always looked at.
	s.HeadAt, s.Blocked = heads[oldest(heads)].DueAt, lane.Key != "" && l.Full(s)
	readyAt := later(s.HeadAt, l.ReadyAt(s))
	switch {
	case lane.State == journal.WorkQueued:
		for _, head := range heads { // They are in order of priority.
			if !head.DueAt.After(later(readyAt, now)) {
				s.Rank = Rank{head.Priority, later(head.DueAt, readyAt), head.Place}
				break
			}
		}
	case served:
		s.Rank = Rank{journal.DefaultPriority, later(readyAt, now), place}
	case old.Rank.Priority == 0 || readyAt.After(now) || old.Rank.DueAt.After(now):
		s.Rank = Rank{journal.DefaultPriority, readyAt, place}
	}
}

// Lanes is the two states that a piece of work answers to.
type Lanes struct {
	Limits      *Limits
	Key         journal.Lane
	Lane, Whole *State
	// OthersReady says that another lane has work queued that only the limits on the Whole hold back.
	OthersReady bool
	// StoredAt is when the step is being stored, if it is. A stall may put that well after the step's own time. Rates
	// and probes count from it, since the work goes out only then.
	StoredAt time.Time
}

func (ls *Lanes) limits() (lane, whole Limit) {
	return ls.Limits.On(ls.Key), ls.Limits.On(ls.Key.Whole())
}

// Take takes a slot, and reports whether it could. Work that has not queued gets none while other work waits for it.
func (ls *Lanes) Take(queued bool, now time.Time) bool {
	lane, whole := ls.limits()
	at := later(now, ls.StoredAt)
	if lane.Room(ls.Lane, at) == 0 || whole.Room(ls.Whole, at) == 0 ||
		!queued && (ls.Lane.HasDue(now) || ls.OthersReady) {
		return false
	}
	lane.Take(ls.Lane, at)
	whole.Take(ls.Whole, at)
	return true
}

// Hold is why queued work has not begun: the name of a setting, or "turn" if only other work is ahead of it.
type Hold struct {
	Limit string
	// Until is the earliest at which it can begin, or zero if that is not known.
	Until time.Time
}

// HeldBy says what the lane's work that is due waits for.
func (ls *Lanes) HeldBy(now time.Time) Hold {
	lane, whole := ls.limits()
	hold := Hold{Limit: "turn"}
	if until := later(lane.ReadyAt(ls.Lane), whole.ReadyAt(ls.Whole)); until.After(now) {
		hold.Until = until
	}
	switch {
	case ls.Limits.Paused:
		hold.Limit = "paused"
	case lane.Probing(ls.Lane) || whole.Probing(ls.Whole):
		hold.Limit = "breaker"
	case lane.Full(ls.Lane):
		hold.Limit = "lane_concurrency"
	case whole.Full(ls.Whole):
		hold.Limit = "concurrency"
	case lane.Room(ls.Lane, now) == 0:
		hold.Limit = "lane_rate"
	case whole.Room(ls.Whole, now) == 0:
		hold.Limit = "rate"
	}
	return hold
}

// HoldOf says what one piece of the lane's work waits for.
func (ls *Lanes) HoldOf(dueAt, now time.Time) Hold {
	hold := ls.HeldBy(now)
	switch {
	case !dueAt.After(now):
		return hold
	case hold.Limit == "breaker":
		return Hold{hold.Limit, later(hold.Until, dueAt)}
	case ls.Key.State == journal.WorkDue:
		return Hold{"backoff", dueAt}
	case ls.Limits.Debounce != nil:
		return Hold{"debounce", dueAt}
	case ls.Limits.Batch != nil:
		return Hold{"batch", dueAt}
	}
	return Hold{"start_at", dueAt}
}
