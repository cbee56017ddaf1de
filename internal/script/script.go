package script

import (
	"bytes"
	"cmp"
	"math"
	"time"

	"github.com/satay-go/satay/internal/script/quickjs"
)

// Script is one run's workflow code, suspended between turns. One goroutine at a time may use it.
type Script struct {
	sandbox        *Sandbox
	prelude        *prelude
	vm             *vm // nil once it has ended or is closed
	code           *module
	history        *history // nil unless the VM is in a shared heap
	clockAndRandom clockAndRandom
	items          itemTracker

	outstanding map[int]*outstanding
	dropped     []object // the promises of the commands that will get no outcome
	lastID      int

	function   value   // the promise of the workflow's function
	ending     *ending // nil until that has ended
	stopped    bool    // some code was stopped by continueAsNew
	callbacks  callbacks
	handlers   *handlers // nil until the code calls onEvent
	races      raceLog
	unhandled  map[object]rejection
	rejections int
	observer   *observer // nil unless Env.Observe
	tally      *tally    // nil unless Env.Tally
	forImage   bool      // it runs top-level code for a codeImage, and for no run

	// These describe the turn under way.
	env           Env
	timeSpent     time.Duration // on top-level code, when the image was made
	turn          Turn
	turnFirstID   int       // of its first command
	outlasted     raceRange // the races outlasted by the command whose outcome began it
	cleanupFailed bool      // that outcome is the failure of a command that cleans up
	stopping      bool      // the job that is running has called continueAsNew
	staged        []byte    // the input of the command that is about to be emitted
	commandBytes  int
	logBytes      int
	imported      string // the latest module that the code asked for
}

// Deliver settles one command and runs the code until it can go no further. It gives an empty turn if the command is
// not outstanding, or the script has ended or is closed.
func (r *Script) Deliver(o Outcome, env Env) Turn {
	if r.outstanding[o.ID] == nil {
		return Turn{}
	}
	size := o.size()
	if r.history != nil && size <= maxHistoryBytes {
		o = o.clone()
	}
	return record(r, size, func() Turn {
		c := r.outstanding[o.ID]
		r.observe(o.ID)
		delete(r.outstanding, o.ID)
		return r.runTurn(env, func() { r.settle(c, &o) })
	})
}

func (o Outcome) size() int {
	if f := o.Failure; f != nil {
		return len(o.Value) + len(f.Message) + len(f.Body) + len(f.Details)
	}
	return len(o.Value)
}

func (o Outcome) clone() Outcome {
	if o.Value = bytes.Clone(o.Value); o.Failure != nil {
		f := *o.Failure
		f.Body, f.Details, o.Failure = bytes.Clone(f.Body), bytes.Clone(f.Details), &f
	}
	return o
}

// Size is how many bytes of memory the script holds.
func (r *Script) Size() int {
	if r.vm == nil {
		return 0
	}
	size := r.vm.Size() + len(r.outstanding)*outstandingBytes + len(r.clockAndRandom.items)*streamBytes
	if r.history != nil {
		size += r.history.bytes
	}
	return size
}

// Close frees the script's memory without running any more of its code. It may be called more than once.
func (r *Script) Close() {
	if r.vm != nil {
		r.vm.Close(&r.sandbox.regions)
		r.vm, r.outstanding, r.items, r.history = nil, nil, itemTracker{}, nil
	}
}

// begin gives the script a VM that has run only the prelude, and runs the first turn.
func (r *Script) begin(env Env, f func()) Turn {
	return r.beginIn(preludeOf(env.EngineVersion).image.NewVM(&r.sandbox.regions), env, f)
}

// beginIn gives the script a new copy of an image as its VM, and runs the first turn.
func (r *Script) beginIn(v *quickjs.VM, env Env, f func()) Turn {
	r.prelude = preludeOf(env.EngineVersion)
	r.adopt(v)
	r.clockAndRandom.reseed(env.Seed)
	return r.runTurn(env, func() {
		r.prepareVM()
		f()
	})
}

func (r *Script) prepareVM() {
	r.vm.SetMemoryLimit(r.prelude.usedBytes + min(r.sandbox.limits.MemoryBytes, math.MaxInt/2))
	r.postponeCollection()
}

// firstCollection is how much top-level code, and then the workflow's function, may allocate before the engine looks
// for cycles. Most runs end sooner.
const firstCollection = 512 << 10

func (r *Script) postponeCollection() {
	r.vm.PostponeCollection(min(firstCollection, r.sandbox.limits.MemoryBytes/4))
}

// runTurn runs f and then the promise jobs that follow from it, as one turn.
func (r *Script) runTurn(env Env, f func()) Turn {
	if env.Seed != r.env.Seed {
		r.clockAndRandom.reseed(env.Seed)
	}
	r.env, r.turnFirstID, r.commandBytes, r.logBytes = env, r.lastID+1, 0, 0
	panicked, ok := r.runOnWorker(r.timeLimit()-r.timeSpent, func() {
		f()
		r.runJobs()
		r.afterJobs()
		if r.vm.Refused() && r.turn.End == nil && len(r.outstanding) == 0 {
			panic(quickjs.NoMemory{}) // This is no deadlock: the engine drops a promise job that it has no memory for.
		}
	})
	if !ok {
		return Turn{}
	}
	r.raiseIfFault(panicked)
	turn := r.turn
	r.turn, r.timeSpent = Turn{}, 0

	// Code is stopped by a panic through the engine, which no catch or finally block can intercept.
	switch end, halted := panicked.(*End); {
	case halted:
		turn.End = end
	case r.vm.Revoked():
		turn.End = r.outOfTime("")
	case panicked != nil:
		turn.End = r.outOfMemory("")
	}
	if turn.End != nil && turn.End.Error != nil &&
		(panicked != nil || r.vm.Refused() && turn.End.Error.Type == limitExceededError) {
		turn.Commands, turn.Notes = nil, nil // How far runaway code got is a matter of chance.
	}
	for _, note := range turn.Notes {
		if note.Error != nil {
			note.Error.Stack = r.code.positions.translate(note.Error.Stack)
		}
	}
	if turn.End != nil {
		if failure := turn.End.Error; failure != nil {
			failure.Stack = r.code.positions.translate(failure.Stack)
		}
		if _, halted := panicked.(*End); r.observer != nil && (panicked == nil || halted) && !r.vm.Revoked() {
			r.observeEnd()
		}
		r.Close()
	}
	return turn
}

func (r *Script) runJobs() {
	v := r.vm
	for r.turn.End == nil && r.items.nextJob(v) {
		if r.stopping = false; r.stopped {
			v.JobAfter(0).SkipIfGiven(r.stopSignal())
		}
		if !v.RunJob() {
			r.failWithException()
		}
	}
	r.stopping = false
}

// enter calls into the prelude, and takes the arguments over.
func (r *Script) enter(e entry, args ...value) value {
	return r.must(r.vm.Call(r.prelude.entry(r.vm, e), args...))
}

// must halts the script if the engine gave an exception in place of a value.
func (r *Script) must(x value) value {
	if x.IsException() {
		r.failWithException()
	}
	return x
}

func (r *Script) evaluate(m *module) (loading, exports value) {
	loading, exports, ok := r.vm.RunModule(m.bytecode)
	if !ok {
		r.failWithException()
	}
	r.postponeCollection()
	return loading, exports
}

// failWithException halts the script with the exception that is pending in its VM.
func (r *Script) failWithException() {
	// Out of memory, the engine may fail without throwing anything.
	v := r.vm
	if !v.HasException() || v.Call(r.prelude.entry(v, entryUncaught), v.TakeException()).IsException() {
		panic(quickjs.NoMemory{})
	}
	panic(cmp.Or(r.turn.End, r.failureOr(&End{})))
}

// where gives the frames of workflow code that are running.
func (r *Script) where() string {
	frames := r.vm.Call(r.prelude.entry(r.vm, entryWhere))
	if frames.IsException() {
		return ""
	}
	return cleanText(r.vm.Text(frames), maxErrorBytes)
}
