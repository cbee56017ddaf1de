package quickjs

import (
	"unsafe"

	"modernc.org/libc"
	qjs "modernc.org/libquickjs"
)

// Host is what a VM's code reaches outside the VM. Any method may panic, which no catch or finally block intercepts.
type Host interface {
	// CallHost runs the function at that index of InstallHost's list.
	CallHost(index int, args []Value) Value
	// Poll is called now and then while bytecode or a regular expression runs.
	Poll()
	// TrackRejection is told of each promise that is rejected with no handler, and again if it later gets one.
	TrackRejection(promise, reason Value, handled bool)
	// RefuseImport gives the message of the TypeError that an import fails with. It must have no % in it.
	RefuseImport(module string) string
}

// HostFunction describes a function that the Host runs. The engine pads its arguments to Arity with undefined.
type HostFunction struct {
	Name  string
	Arity int
}

// InstallHost makes a global named "host" that has the functions.
func (v *VM) InstallHost(functions []HostFunction) {
	host := v.NewObject()
	for i, f := range functions {
		v.setNamed(host, f.Name, Value{qjs.XJS_NewCFunction2(v.tls, v.ctx, callback(callHost), cString(v, f.Name),
			int32(f.Arity), qjs.EJS_CFUNC_generic_magic, int32(i<<arityBits|f.Arity))})
	}
	v.setNamed(Value{qjs.XJS_GetGlobalObject(v.tls, v.ctx)}, "host", host)
}

// arityBits is how much of the 15 bits that the engine keeps for a function holds its arity. The rest is its index.
const arityBits = 5

func callHost(_ *libc.TLS, ctx uintptr, _ qjs.TJSValue, argc int32, argv uintptr, magic int32) qjs.TJSValue {
	args := unsafe.Slice(at[Value](argv), max(argc, magic&(1<<arityBits-1)))
	return vmOfContext(ctx).Host.CallHost(int(magic>>arityBits), args).c
}

// Confine switches the compiler off, and hands polls, rejections and imports to the Host. Copies inherit that.
func (v *VM) Confine() {
	qjs.XJS_SetInterruptHandler(v.tls, v.rt, callback(poll), 0)
	qjs.XJS_SetHostPromiseRejectionTracker(v.tls, v.rt, callback(trackRejection), 0)
	qjs.XJS_SetModuleLoaderFunc(v.tls, v.rt, callback(refuseImport), 0, 0)
	at[qjs.TJSContext](v.ctx).Feval_internal = 0
}

func poll(_ *libc.TLS, rt, _ uintptr) int32 {
	vmOfRuntime(rt).Host.Poll()
	return 0
}

func trackRejection(_ *libc.TLS, ctx uintptr, promise, reason qjs.TJSValue, handled int32, _ uintptr) {
	vmOfContext(ctx).Host.TrackRejection(Value{promise}, Value{reason}, handled != 0)
}

// refuseImport is the engine's resolver of module names, which every static and dynamic import goes through first.
func refuseImport(tls *libc.TLS, ctx, _, name, _ uintptr) uintptr {
	v := vmOfContext(ctx)
	format := cString(v, v.Host.RefuseImport(libc.GoString(name)))
	qjs.XJS_ThrowTypeError(tls, ctx, format, 0)
	v.freeBytes(format)
	return 0
}

// EnableCompiler switches the compiler on again after Confine.
func (v *VM) EnableCompiler() { qjs.XJS_AddIntrinsicEval(v.tls, v.ctx) }

// StripDebugInfo leaves source text and positions out of what the VM compiles from now on.
func (v *VM) StripDebugInfo() { qjs.XJS_SetStripInfo(v.tls, v.rt, qjs.MJS_STRIP_DEBUG) }

// SourceKind says how a source is parsed.
type SourceKind int32

// The kinds of source.
const (
	Module SourceKind = qjs.MJS_EVAL_TYPE_MODULE
	Script SourceKind = qjs.MJS_EVAL_TYPE_GLOBAL
)

// Compile gives bytecode, which any VM can run, or false with an exception pending.
func (v *VM) Compile(file, source string, kind SourceKind) ([]byte, bool) {
	code := Value{qjs.XJS_Eval(v.tls, v.ctx, cString(v, source), qjs.Tsize_t(len(source)), cString(v, file),
		int32(kind)|qjs.MJS_EVAL_FLAG_COMPILE_ONLY)}
	if code.IsException() {
		return nil, false
	}
	length := v.tls.Alloc(8)
	defer v.tls.Free(8)
	p := qjs.XJS_WriteObject(v.tls, v.ctx, length, code.c, qjs.MJS_WRITE_OBJ_BYTECODE)
	if p == 0 {
		return nil, false
	}
	return append([]byte(nil), bytesAt(p, uintptr(*at[qjs.Tsize_t](length)))...), true
}

func (v *VM) load(bytecode []byte) Value {
	p := cString(v, bytecode)
	code := qjs.XJS_ReadObject(v.tls, v.ctx, p, qjs.Tsize_t(len(bytecode)), qjs.MJS_READ_OBJ_BYTECODE)
	v.freeBytes(p)
	return Value{code}
}

// RunScript gives the value of a script's last statement.
func (v *VM) RunScript(bytecode []byte) Value {
	script := v.load(bytecode)
	if script.IsException() {
		return script
	}
	return Value{qjs.XJS_EvalFunction(v.tls, v.ctx, script.c)}
}

// RunModule starts a module's top-level code. It gives the module's exports, and a promise of that code's end, which
// is undefined if it has ended well already. It gives false with an exception pending.
func (v *VM) RunModule(bytecode []byte) (loading, exports Value, ok bool) {
	module := v.load(bytecode)
	if module.IsException() || qjs.XJS_ResolveModule(v.tls, v.ctx, module.c) < 0 {
		return Undefined, Undefined, false
	}
	if loading = (Value{qjs.XJS_EvalFunction(v.tls, v.ctx, module.c)}); loading.IsException() {
		return Undefined, Undefined, false
	}
	if qjs.XJS_PromiseState(v.tls, v.ctx, loading.c) == qjs.EJS_PROMISE_FULFILLED {
		v.Free(loading)
		loading = Undefined
	}
	// The context keeps the module alive.
	exports = Value{qjs.XJS_GetModuleNamespace(v.tls, v.ctx, *payload[uintptr](&module))}
	return loading, exports, !exports.IsException()
}
