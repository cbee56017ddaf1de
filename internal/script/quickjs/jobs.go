package quickjs

import (
	"unsafe"

	qjs "modernc.org/libquickjs"
)

// Job names a promise job for as long as it is in the engine's queue. The zero Job comes before the first.
type Job uintptr

// JobAfter gives the job that is queued after another, or 0.
func (v *VM) JobAfter(job Job) Job {
	head := &v.runtime().Fjob_list
	next := head.Fnext
	if job != 0 {
		next = at[qjs.Tlist_head](uintptr(job)).Fnext
	}
	if next == uintptr(unsafe.Pointer(head)) {
		return 0
	}
	return Job(next)
}

// RunJob runs the first job, if there is one. It gives false with an exception pending.
func (v *VM) RunJob() (ok bool) {
	context := v.tls.Alloc(8)
	defer v.tls.Free(8)
	return qjs.XJS_ExecutePendingJob(v.tls, v.rt, context) >= 0
}

// SkipIfGiven makes the job do nothing, if it would pass x to a promise's handler or on to another promise.
func (job Job) SkipIfGiven(x Object) {
	const reactionArguments = 5 // two settlers, the handler, whether it is a rejection, and the value
	p := uintptr(job)
	args := unsafe.Slice(at[Value](p+unsafe.Sizeof(qjs.TJSJobEntry{})), at[qjs.TJSJobEntry](p).Fargc)
	if len(args) == reactionArguments && args[4].Object() == x {
		args[0], args[1], args[2] = Undefined, Undefined, Undefined
	}
}
