package machine

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/script"
)

// Rehearsal is a request to replay a journal under some code. Nothing is stored, sent or logged.
type Rehearsal struct {
	Code   Code
	Events []journal.Event
	// Observe asks for each request's CommandContext.
	Observe bool
	// Skew changes the clock or the random numbers that the code sees, to find out which inputs depend on them.
	Skew Skew
	// SeeInput, if set, is given each request that the journal has an event for, with its input as it would be stored.
	// That of a timer or wait is its terms. A rehearsal keeps no input, since together they may not fit in memory.
	SeeInput func(name string, input []byte, redacted bool)
	// SeeEmitted, if set, is given each emitted value that the journal has an event for, as it would be stored.
	SeeEmitted func(seq int64, value []byte)
	// Patches, unless nil, replaces the answers of ctx.patched that the events have fixed. With Unpatched, the code is
	// taken to be newer than the events, so that any other name gets false.
	Patches   map[string]bool
	Unpatched bool

	// seeCommand is SeeInput for what must not leave this package unredacted.
	seeCommand func(*command)
}

// Patch is an answer of ctx.patched, and the turn that first got it.
type Patch struct {
	Answer bool
	Turn   int
}

// Skew moves the clock by Time, and with Seed changes the random numbers, in the turns after the event AfterSeq.
type Skew struct {
	AfterSeq int64
	Time     time.Duration
	Seed     bool
}

// Rehearsed is what the code did.
type Rehearsed struct {
	// Requests has, by identity, those that the journal has an event for.
	Requests map[string]*Request
	// Err says where the code parted from the journal, if it did. The rest then tells of the part before that.
	Err *journal.Error
	// Cause is the identity whose error the code ended with, directly or as a cause, or "".
	Cause string
	// Asking says that the code is left asking for something that the journal lacks, and Spent that it has ended.
	Asking, Spent bool
	// FreeTurn is the first turn on whose doings the journal does not depend.
	FreeTurn              int
	ReadClock, DrewRandom bool
	// Patches has the names that the code asked about.
	Patches map[string]Patch

	// next is the first request that the code would go on to make, or "". returned says that its function has ended.
	next     string
	returned bool
	end      *script.End
}

// Request is a call, child, timer or wait as workflow code asked for it.
type Request struct {
	Identity journal.Identity
	// Seconds is the length of a timer or timeout that has one.
	Seconds *float64
	script.CommandContext
}

// Branch is a request's part of a map, join or race.
type (
	Branch     = script.Branch
	BranchKind = script.BranchKind
)

// The kinds of Branch that hold calls.
const (
	InMap  = script.InMap
	InJoin = script.InJoin
	InRace = script.InRace
)

// Rehearse is the one way in which code meets a journal that it may not have written.
func Rehearse(config *Config, request *Rehearsal) *Rehearsed {
	r := newReplay(config, request.Code, request.Events)
	defer r.close()
	out := &Rehearsed{Requests: map[string]*Request{}, Patches: map[string]Patch{}}
	if r.unpatched, r.patchesAsked = request.Unpatched, out.Patches; request.Patches != nil {
		r.patches = request.Patches
	}
	commands := map[int]*Request{}
	r.quietThrough, r.observe, r.skew = math.MaxInt64, request.Observe, request.Skew
	r.matched = func(a *command) {
		if request.seeCommand != nil {
			request.seeCommand(a)
		}
		made := &Request{Identity: a.id, Seconds: a.Seconds}
		if out.Requests[a.name], commands[a.ID] = made, made; request.SeeInput != nil {
			input, redacted := config.Values.RedactJSON(a.input())
			request.SeeInput(a.name, input, redacted)
		}
	}
	if request.SeeEmitted != nil {
		r.emitted = func(seq int64, value []byte) {
			value, _ = config.Values.RedactJSON(value)
			request.SeeEmitted(seq, value)
		}
	}
	if out.Err = r.catchUp(); r.script == nil {
		return out
	}
	if r.observe {
		for id, context := range r.script.CommandContexts() {
			if made := commands[id]; made != nil {
				made.CommandContext = context
			}
		}
	}
	out.Spent = out.Err == nil && r.spent()
	if out.Spent && r.end == nil {
		r.conclude()
	}
	if r.end != nil && r.end.Error != nil {
		out.Cause = r.failed[r.end.Error.Command]
	}
	out.Asking, out.FreeTurn = r.end == nil && len(r.asked) > 0, max(r.turn, r.pinnedTurn+1)
	if i := slices.IndexFunc(r.unscheduled(), func(a *command) bool { return r.end == nil || a.Detach }); i >= 0 {
		out.next = r.order[i].name
	}
	out.end, out.returned = r.end, r.end != nil || r.script.Ending()
	out.ReadClock, out.DrewRandom = r.script.UsedClockOrRandom()
	return out
}

// apply changes what the code sees in the given turn, which follows from the event seq.
func (s *Skew) apply(env *script.Env, seq int64, turn int) {
	if seq <= s.AfterSeq {
		return
	}
	if s.Time != 0 { // Each turn moves by a little more, so that durations change too.
		env.Now = env.Now.Add(s.Time + time.Duration(turn)*(time.Second+time.Millisecond))
	}
	if s.Seed {
		env.Seed++
	}
}

// input is that of a call or child. For any other command it is the terms, as JSON, by which its twin is known.
func (a *command) input() []byte {
	if a.Kind == script.Send {
		return journal.EventSent{RunID: a.ToRunID, Key: a.EventKey}.Terms(a.payload())
	}
	if a.Kind == script.Call || a.Kind == script.Child {
		return a.Input
	}
	when := "null"
	if a.Seconds != nil {
		when = strconv.FormatFloat(*a.Seconds, 'f', -1, 64)
	} else if !a.Until.IsZero() {
		when = `"` + a.Until.Format(time.RFC3339Nano) + `"`
	}
	return []byte(`[` + when + `,"` + journal.Digest(a.EventKey)[:16] + `"]`)
}
