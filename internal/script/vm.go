package script

import (
	"sync/atomic"
	"unsafe"

	"modernc.org/libc"
	qjs "modernc.org/libquickjs"
)

// reserveBytes is lent to a VM that has reached its memory limit, so that the error can be made and handled.
const reserveBytes = 256 << 10

// vm is one QuickJS runtime and context in a heap of its own. Nothing in it is ever torn down: when its run is over,
// however that came about, the heap is dropped whole.
type vm struct {
	heap    heap
	shared  *sharedHeap // nil if the heap's home is its own
	changes *changes    // to shared
	rt, ctx uintptr
	tls     *libc.TLS // the stack of the worker that is running it
	script  *Script   // nil while the image is being built

	memoryLimit uintptr
	refused     bool        // an allocation was refused at some time
	starved     bool        // an allocation was refused, and use has not fallen well below the limit since
	worker      *worker     // that is running it
	summoned    atomic.Bool // set by the watchdog
}

// value is a JavaScript value. The functions here that take one borrow it, unless they say otherwise.
type value = qjs.TJSValue

var (
	undefined = value{Ftag: qjs.EJS_TAG_UNDEFINED}
	thrown    = value{Ftag: qjs.EJS_TAG_EXCEPTION}
	null      = value{Ftag: qjs.EJS_TAG_NULL}
)

const valueBytes = int(unsafe.Sizeof(value{}))

func payload[T any](v *value) *T { return (*T)(unsafe.Pointer(&v.Fu)) }

func integer(n int) value {
	v := value{Ftag: qjs.EJS_TAG_INT}
	*payload[uint64](&v) = uint64(uint32(n))
	return v
}

func boolean(b bool) value {
	v := value{Ftag: qjs.EJS_TAG_BOOL}
	if b {
		*payload[uint64](&v) = 1
	}
	return v
}

func number(f float64) value {
	v := value{Ftag: qjs.EJS_TAG_FLOAT64}
	*payload[float64](&v) = f
	return v
}

func toNumber(v value) float64 {
	if v.Ftag == qjs.EJS_TAG_FLOAT64 {
		return *payload[float64](&v)
	}
	return float64(int32(*payload[uint64](&v)))
}

func toInt(v value) int        { return int(toNumber(v)) }
func toBool(v value) bool      { return toInt(v) != 0 }
func isUndefined(v value) bool { return v.Ftag == qjs.EJS_TAG_UNDEFINED }
func isException(v value) bool { return v.Ftag == qjs.EJS_TAG_EXCEPTION }

// callback gives a top-level function in the form in which the engine takes a C function pointer.
func callback[F any](f F) uintptr { return *(*uintptr)(unsafe.Pointer(&f)) }

func (v *vm) runtime() *qjs.TJSRuntime { return at[qjs.TJSRuntime](v.rt) }

func (v *vm) usage() *qjs.TJSMallocState { return &v.runtime().Fmalloc_ctx.Fmalloc_state }

// handle is how callbacks find v. The collector does not see it, which is safe because they run only during calls
// made through v, and v is on Go's heap, where nothing moves.
func (v *vm) handle() uintptr { return uintptr(unsafe.Pointer(v)) }

func vmOfRuntime(rt uintptr) *vm {
	return at[vm](at[qjs.TJSRuntime](rt).Fmalloc_ctx.Fmalloc_state.Fopaque)
}

func vmOfContext(ctx uintptr) *vm { return vmOfRuntime(at[qjs.TJSContext](ctx).Frt) }

func engineMalloc(_ *libc.TLS, state uintptr, n qjs.Tsize_t) uintptr {
	usage := at[qjs.TJSMallocState](state)
	v := at[vm](usage.Fopaque)
	used, limit := uintptr(usage.Fmalloc_size), v.memoryLimit
	if v.starved = v.starved && used+reserveBytes > limit; v.starved {
		limit += reserveBytes
	}
	var block uintptr
	if uintptr(n) <= limit && used+uintptr(n) <= limit {
		// Freed blocks serve only their own class, so the heap may grow past what is in use, but not without end.
		block = v.heap.alloc(uintptr(n), 2*limit)
	}
	if block == 0 {
		v.refused, v.starved = true, true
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
	at[vm](usage.Fopaque).heap.release(block)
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

// noMemory is the panic that ends a turn when there is no memory for the service's own use of the VM.
type noMemory struct{}

// cString copies text into the VM with a NUL after it. The engine is never given an address in Go's memory.
func cString[T string | []byte](v *vm, text T) uintptr {
	p := qjs.Xjs_malloc_rt(v.tls, v.rt, qjs.Tsize_t(len(text)+1))
	if p == 0 {
		panic(noMemory{})
	}
	buffer := bytesAt(p, uintptr(len(text)+1))
	buffer[copy(buffer, text)] = 0
	return p
}

func (v *vm) freeBytes(p uintptr) { qjs.Xjs_free_rt(v.tls, v.rt, p) }

func (v *vm) free(x value) { qjs.XFreeValue(v.tls, v.ctx, x) }

// keep takes a share in x, which must be freed in its turn.
func (v *vm) keep(x value) value { return qjs.XDupValue(v.tls, v.ctx, x) }

func (v *vm) newPromise() (promise, resolve, reject value) {
	p := v.tls.Alloc(2 * valueBytes)
	defer v.tls.Free(2 * valueBytes)
	if promise = qjs.XJS_NewPromiseCapability(v.tls, v.ctx, p); isException(promise) {
		panic(noMemory{})
	}
	functions := at[[2]value](p)
	return promise, functions[0], functions[1]
}

func newString[T string | []byte](v *vm, text T) value {
	if len(text) == 0 {
		return qjs.XJS_AtomToString(v.tls, v.ctx, qjs.EJS_ATOM_empty_string)
	}
	p := cString(v, text)
	s := qjs.XJS_NewStringLen(v.tls, v.ctx, p, qjs.Tsize_t(len(text)))
	if isException(s) {
		panic(noMemory{})
	}
	v.freeBytes(p)
	return s
}

// borrow gives a primitive as text, in UTF-8 but for any lone surrogates, until giveBack.
func (v *vm) borrow(s value) []byte {
	length := v.tls.Alloc(8)
	defer v.tls.Free(8)
	p := qjs.XJS_ToCStringLen2(v.tls, v.ctx, length, s, 0)
	if p == 0 {
		panic(noMemory{})
	}
	return bytesAt(p, uintptr(*at[qjs.Tsize_t](length))+1)[:*at[qjs.Tsize_t](length)]
}

func (v *vm) giveBack(text []byte) { qjs.XJS_FreeCString(v.tls, v.ctx, address(text)) }

func read(v *vm, s value) string {
	borrowed := v.borrow(s)
	text := string(borrowed)
	v.giveBack(borrowed)
	return text
}

// throwTypeError leaves an exception pending. The message is a C format, so it must have no % in it.
func (v *vm) throwTypeError(message string) {
	p := cString(v, message)
	qjs.XJS_ThrowTypeError(v.tls, v.ctx, p, 0)
	v.freeBytes(p)
}

func (v *vm) property(object value, name string) value {
	p := cString(v, name)
	x := qjs.XJS_GetPropertyStr(v.tls, v.ctx, object, p)
	v.freeBytes(p)
	return x
}

// setProperty takes x over.
func (v *vm) setProperty(object value, name string, x value) {
	p := cString(v, name)
	qjs.XJS_SetPropertyStr(v.tls, v.ctx, object, p, x)
	v.freeBytes(p)
}

// call takes the arguments over.
func (v *vm) call(function value, args ...value) value {
	return v.callMethod(function, undefined, args...)
}

func (v *vm) callMethod(function, this value, args ...value) value {
	size := (len(args) + 1) * valueBytes
	argv := v.tls.Alloc(size)
	defer v.tls.Free(size)
	copy(unsafe.Slice(at[value](argv), len(args)), args)
	result := qjs.XJS_Call(v.tls, v.ctx, function, this, int32(len(args)), argv)
	for _, arg := range args {
		v.free(arg)
	}
	return result
}

// compile parses a module or a script, as kind says, and gives its bytecode, or false with an exception pending.
func (v *vm) compile(file, source string, kind int32) ([]byte, bool) {
	module := qjs.XJS_Eval(v.tls, v.ctx, cString(v, source), qjs.Tsize_t(len(source)), cString(v, file),
		kind|qjs.MJS_EVAL_FLAG_COMPILE_ONLY)
	if isException(module) {
		return nil, false
	}
	length := v.tls.Alloc(8)
	defer v.tls.Free(8)
	p := qjs.XJS_WriteObject(v.tls, v.ctx, length, module, qjs.MJS_WRITE_OBJ_BYTECODE)
	if p == 0 {
		return nil, false
	}
	return append([]byte(nil), bytesAt(p, uintptr(*at[qjs.Tsize_t](length)))...), true
}

// load turns bytecode back into a module, or gives an exception.
func (v *vm) load(bytecode []byte) value {
	p := cString(v, bytecode)
	module := qjs.XJS_ReadObject(v.tls, v.ctx, p, qjs.Tsize_t(len(bytecode)), qjs.MJS_READ_OBJ_BYTECODE)
	v.freeBytes(p)
	return module
}

// evaluate takes a loaded module over and starts its top-level code. It gives the module's exports, and a promise of
// that code's end, which is undefined if it has ended well already. It gives false with an exception pending.
func (v *vm) evaluate(module value) (loading, exports value, ok bool) {
	if isException(module) || qjs.XJS_ResolveModule(v.tls, v.ctx, module) < 0 {
		return undefined, undefined, false
	}
	if loading = qjs.XJS_EvalFunction(v.tls, v.ctx, module); isException(loading) {
		return undefined, undefined, false
	}
	if qjs.XJS_PromiseState(v.tls, v.ctx, loading) == qjs.EJS_PROMISE_FULFILLED {
		v.free(loading)
		loading = undefined
	}
	// The context keeps the module alive.
	exports = qjs.XJS_GetModuleNamespace(v.tls, v.ctx, *payload[uintptr](&module))
	return loading, exports, !isException(exports)
}

func (v *vm) exception() value { return qjs.XJS_GetException(v.tls, v.ctx) }
