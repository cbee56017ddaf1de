package quickjs

import (
	"modernc.org/libc"
	qjs "modernc.org/libquickjs"
)

// reserveBytes is lent to a VM that has reached its memory limit, so that the error can be made and handled.
const reserveBytes = 256 << 10

// UsedBytes is what counts against the memory limit.
func (v *VM) UsedBytes() int { return int(v.usage().Fmalloc_size) }

// SetMemoryLimit must be called in each copy of an image before the engine is.
func (v *VM) SetMemoryLimit(bytes int) { v.memoryLimit = uintptr(bytes) }

// Refused reports whether the memory limit has ever refused an allocation.
func (v *VM) Refused() bool { return v.refused }

// Collect frees the cycles that nothing refers to, and leaves the next collection due at once.
func (v *VM) Collect() {
	qjs.XJS_RunGC(v.tls, v.rt)
	v.runtime().Fmalloc_gc_threshold = 0
}

// PostponeCollection lets code allocate at least so many more bytes before the engine looks for cycles.
func (v *VM) PostponeCollection(bytes int) {
	rt := v.runtime()
	rt.Fmalloc_gc_threshold = max(rt.Fmalloc_gc_threshold, v.usage().Fmalloc_size+qjs.Tsize_t(bytes))
}

// WithoutCollection calls f, during which the engine does not look for cycles.
func (v *VM) WithoutCollection(f func()) {
	rt := v.runtime()
	threshold := rt.Fmalloc_gc_threshold
	rt.Fmalloc_gc_threshold = ^qjs.Tsize_t(0)
	f()
	rt.Fmalloc_gc_threshold = threshold
}

func engineMalloc(_ *libc.TLS, state uintptr, n qjs.Tsize_t) uintptr {
	usage := at[qjs.TJSMallocState](state)
	v := at[VM](usage.Fopaque)
	used, limit := uintptr(usage.Fmalloc_size), v.memoryLimit
	if v.usingReserve = v.usingReserve && used+reserveBytes > limit; v.usingReserve {
		limit += reserveBytes
	}
	var block uintptr
	if uintptr(n) <= limit && used+uintptr(n) <= limit {
		// Freed blocks serve only their own class, so the heap may grow past what is in use, but not without end.
		block = v.heap.alloc(uintptr(n), 2*limit)
	}
	if block == 0 {
		v.refused, v.usingReserve = true, true
		return 0
	}
	usage.Fmalloc_size += qjs.Tsize_t(capacity(block))
	return block
}

func engineFree(_ *libc.TLS, state, block uintptr) {
	if block == 0 {
		return
	}
	usage := at[qjs.TJSMallocState](state)
	usage.Fmalloc_size -= qjs.Tsize_t(capacity(block))
	at[VM](usage.Fopaque).heap.release(block)
}

func engineRealloc(tls *libc.TLS, state, block uintptr, n qjs.Tsize_t) uintptr {
	if block == 0 {
		return engineMalloc(tls, state, n)
	}
	size := capacity(block)
	if uintptr(n) <= size && uintptr(n) >= size/2 {
		return block
	}
	moved := engineMalloc(tls, state, n)
	if moved != 0 {
		copy(bytesAt(moved, uintptr(n)), bytesAt(block, size))
		engineFree(tls, state, block)
	}
	return moved
}

func engineUsableSize(_ *libc.TLS, block uintptr) qjs.Tsize_t { return qjs.Tsize_t(capacity(block)) }
