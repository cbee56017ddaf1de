// Package quickjs runs QuickJS, translated to Go, and is all that knows how it lays out its memory.
//
// A VM lives in a heap outside Go's (heap.go). It starts as a copy of an Image, in a region of its own or in a
// SharedHeap, and is dropped whole. promises.go, frames.go and jobs.go read what the engine's API does not offer.
//
// Any call into the engine may panic, and leave the heap in the middle of a change: when the heap is revoked, when it
// writes a read-only page of a SharedHeap, or from a Host. So no deferred function may call the engine.
package quickjs

import (
	"fmt"
	"math"
	"os"
	"sync"
	"time"
	"unsafe"

	"modernc.org/libc"
	qjs "modernc.org/libquickjs"
)

// Fault is a panic that tells of a failure of the node, and not of the code that was running.
type Fault struct{ Message string }

func (f *Fault) Error() string { return f.Message }

func memoryRefused(err error) *Fault {
	return &Fault{fmt.Sprint("the system refused memory for workflow code: ", err)}
}

// NoMemory is the panic of a method whose own allocation the VM's memory limit refuses.
type NoMemory struct{}

// VM is one runtime and context. One goroutine at a time may use it, but for Revoke and KeepHeap.
type VM struct {
	// Host must be set before code calls a host function, and before any runs in a VM on which Confine was called.
	Host Host

	heap    heap
	shared  *SharedHeap // nil if the heap's region is its own
	changes *changes    // to shared
	rt, ctx uintptr
	tls     *libc.TLS // nil but between Enter and Leave

	memoryLimit  uintptr
	refused      bool
	usingReserve bool // an allocation was refused, and use has not fallen well below the limit since
}

// Stack holds the engine's local variables. It serves one VM at a time, and none after a panic has gone through it.
type Stack struct{ tls *libc.TLS }

// NewStack makes a stack, which the caller must close.
func NewStack() *Stack { return &Stack{libc.NewTLS()} }

// Close frees the stack.
func (s *Stack) Close() { s.tls.Close() }

// Enter must come before any method that calls the engine. Those that only read its memory do not need it.
func (v *VM) Enter(s *Stack) {
	v.tls = s.tls
	if v.rt != 0 {
		v.usage().Fopaque = v.handle()
	}
}

// Leave frees the stack for another VM.
func (v *VM) Leave() { v.tls = nil }

// WithPlainVM calls f with a VM that is made from nothing, as the engine's own API would make it.
func WithPlainVM(f func(*VM)) {
	v, stack := &VM{}, NewStack()
	defer stack.Close()
	v.heap.init(mustMapPages(chunkBytes))
	defer v.Close(nil)
	v.Init(stack)
	f(v)
}

// Init makes the runtime and context of a VM that is empty, and enters it.
func (v *VM) Init(s *Stack) {
	useUTC()
	v.tls, v.memoryLimit = s.tls, math.MaxInt32
	const size = int(unsafe.Sizeof(qjs.TJSMallocFunctions{}))
	functions := v.tls.Alloc(size)
	defer v.tls.Free(size)
	*at[qjs.TJSMallocFunctions](functions) = qjs.TJSMallocFunctions{
		Fjs_malloc:             callback(engineMalloc),
		Fjs_free:               callback(engineFree),
		Fjs_realloc:            callback(engineRealloc),
		Fjs_malloc_usable_size: callback(engineUsableSize),
	}
	v.rt = qjs.XJS_NewRuntime2(v.tls, functions, v.handle())
	v.ctx = qjs.XJS_NewContext(v.tls, v.rt)
}

// useUTC sets the zone of the engine's C library, which also sets the process's own variable; that is put back.
var useUTC = sync.OnceFunc(func() {
	_ = time.Local.String() // Go reads TZ once, on first use.
	zone, wasSet := os.LookupEnv("TZ")
	tls := libc.NewTLS()
	defer tls.Close()
	text := tls.Alloc(8)
	defer tls.Free(8)
	copy(bytesAt(text, 8), "TZ\x00UTC0\x00")
	libc.Xsetenv(tls, text, text+3, 1)
	if wasSet {
		_ = os.Setenv("TZ", zone)
	} else {
		_ = os.Unsetenv("TZ")
	}
})

// Size is how many bytes of memory the VM holds.
func (v *VM) Size() int {
	if v.shared == nil {
		return int(v.heap.size())
	}
	size := cap(v.changes.lines)*(wordBytes+lineBytes) + cap(v.changes.added)
	for _, pages := range v.heap.extra {
		size += len(pages)
	}
	return size
}

// Close gives the memory back, to regions unless that is nil. The VM must not be swapped in.
func (v *VM) Close(regions *RegionPool) {
	if v.shared == nil {
		v.heap.close(regions)
		return
	}
	v.heap.unmapExtra()
	if v.Size() <= maxChangedBytes {
		changesPool.Put(v.changes)
	}
}

// Revoke makes the VM's own heap inaccessible, so that the goroutine that is running it faults, even in native code.
// That goroutine must have called debug.SetPanicOnFault.
func (v *VM) Revoke() { v.heap.revoke() }

// Revoked reports whether Revoke was called.
func (v *VM) Revoked() bool { return v.heap.revoked }

func (v *VM) runtime() *qjs.TJSRuntime { return at[qjs.TJSRuntime](v.rt) }

func (v *VM) usage() *qjs.TJSMallocState { return &v.runtime().Fmalloc_ctx.Fmalloc_state }

// handle is how callbacks find v. The collector does not see it, which is safe because they run only during calls
// made through v, and v is on Go's heap, where nothing moves.
func (v *VM) handle() uintptr { return uintptr(unsafe.Pointer(v)) }

func vmOfRuntime(rt uintptr) *VM {
	return at[VM](at[qjs.TJSRuntime](rt).Fmalloc_ctx.Fmalloc_state.Fopaque)
}

func vmOfContext(ctx uintptr) *VM { return vmOfRuntime(at[qjs.TJSContext](ctx).Frt) }

// callback gives a top-level function in the form in which the engine takes a C function pointer.
func callback[F any](f F) uintptr { return *(*uintptr)(unsafe.Pointer(&f)) }
