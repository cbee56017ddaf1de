package script

import (
	"time"

	"github.com/satay-go/satay/internal/script/quickjs"
)

// A script leaves its shared heap for one of its own once it is past either of these, which bound the cost of
// making it again.
const (
	maxHistoryBytes = 64 << 10
	maxHistoryTime  = 50 * time.Millisecond

	// callBytes is roughly what a call holds in a history, apart from its values.
	callBytes = 256
	// maxRetryTime is how much work one call may lose in shared heaps. Each loss counts as minRetryTime at least.
	maxRetryTime = 200 * time.Millisecond
	minRetryTime = time.Millisecond
)

// history is every call that was made of a script in a shared heap, from its start on. Such a script can lose its VM
// (see quickjs.SharedHeap). Workflow code is deterministic, so making the same calls of a new VM gives the same script.
type history struct {
	pool  *quickjs.HeapPool
	calls []func()
	bytes int
	time  time.Duration // that the present VM has run for

	lostVM    bool // during the latest call, whose result is void
	private   bool // the next VM must have a heap of its own
	repeating bool // the call under way has been made before
}

// record makes a call of the script, which holds on to so many bytes of values, and gives its result. The call may be
// made any number of times, now and later, so it must change nothing but the script.
func record[T any](r *Script, bytes int, call func() T) T {
	h := r.history
	if h == nil {
		return call()
	}
	h.bytes += callBytes + bytes
	if r.vm != nil && (h.bytes > maxHistoryBytes || h.time > maxHistoryTime || r.vm.OutgrewSharing()) {
		h.private = true
		r.rebuild()
	}
	result := call()
	for wasted := time.Duration(0); h.lostVM; {
		wasted += max(h.time, minRetryTime)
		h.private = h.private || wasted > maxRetryTime
		if r.rebuild(); !h.lostVM {
			result = call()
		}
	}
	if r.vm != nil && r.vm.SharedHeap() != nil {
		h.calls = append(h.calls, func() { call() })
		return result
	}
	if r.history = nil; h.pool != nil && (h.private || r.vm != nil) {
		h.pool.NoteMove()
	}
	return result
}

// rebuild drops the script's state, and repeats its history up to the end or until the new VM is lost too.
func (r *Script) rebuild() {
	h := r.history
	r.Close()
	*r = Script{sandbox: r.sandbox, code: r.code, history: h}
	h.lostVM, h.repeating, h.time = false, true, 0
	for _, call := range h.calls {
		if call(); h.lostVM {
			break
		}
		if r.vm == nil {
			panic(Faultf("workflow code ended while it was being moved to another heap"))
		}
	}
	h.repeating = false
}

// inspect records a call that reads the VM's memory, and runs no code.
func inspect[T any](r *Script, call func() T) T {
	if r.history == nil {
		return call()
	}
	return record(r, 0, func() (result T) {
		if !r.vm.SwapIn() {
			r.history.lostVM = true
			return result
		}
		defer r.vm.SwapOut()
		return call()
	})
}

// runOnWorker has a worker call turn, which may run the engine, and gives what it panicked with. It is false if the VM
// was lost.
func (r *Script) runOnWorker(limit time.Duration, turn func()) (panicked any, ok bool) {
	v, shared, workers := r.vm, r.vm.SharedHeap(), r.sandbox.workers
	if shared == nil {
		return workers.run(v, r.code, limit, turn), true
	}
	workers.shortTurnSlots.take(r.code) // first, so that nobody holds the heap while waiting for a slot
	if !v.SwapIn() {
		workers.shortTurnSlots.give(r.code)
		r.history.lostVM = true
		return nil, false
	}
	began := time.Now()
	panicked = workers.runInSlot(v, r.code, limit, turn)
	r.history.time += time.Since(began)
	r.history.lostVM = shared.WroteReadOnly(v.VM, panicked)
	v.SwapOut()
	return panicked, !r.history.lostVM
}
