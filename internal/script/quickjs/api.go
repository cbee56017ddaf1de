package quickjs

import (
	"unsafe"

	qjs "modernc.org/libquickjs"
)

// This file wraps the engine's own API for values. A method that gives a Value gives Thrown on failure, and one that
// gives ok leaves an exception pending when that is false.

// Free gives up a reference.
func (v *VM) Free(x Value) { qjs.XFreeValue(v.tls, v.ctx, x.c) }

// Dup takes another reference.
func (v *VM) Dup(x Value) Value { return Value{qjs.XDupValue(v.tls, v.ctx, x.c)} }

// cString copies text into the VM with a NUL after it. The engine is never given an address in Go's memory.
func cString[T string | []byte](v *VM, text T) uintptr {
	p := qjs.Xjs_malloc_rt(v.tls, v.rt, qjs.Tsize_t(len(text)+1))
	if p == 0 {
		panic(NoMemory{})
	}
	buffer := bytesAt(p, uintptr(len(text)+1))
	buffer[copy(buffer, text)] = 0
	return p
}

func (v *VM) freeBytes(p uintptr) { qjs.Xjs_free_rt(v.tls, v.rt, p) }

// NewString takes UTF-8.
func (v *VM) NewString(text string) Value { return newString(v, text) }

// NewStringOfBytes is NewString with one copy fewer.
func (v *VM) NewStringOfBytes(text []byte) Value { return newString(v, text) }

func newString[T string | []byte](v *VM, text T) Value {
	if len(text) == 0 {
		return v.AtomString(qjs.EJS_ATOM_empty_string)
	}
	p := cString(v, text)
	s := Value{qjs.XJS_NewStringLen(v.tls, v.ctx, p, qjs.Tsize_t(len(text)))}
	if s.IsException() {
		panic(NoMemory{})
	}
	v.freeBytes(p)
	return s
}

// BorrowText gives a primitive as text, in UTF-8 but for any lone surrogates, until ReleaseText.
func (v *VM) BorrowText(s Value) []byte {
	length := v.tls.Alloc(8)
	defer v.tls.Free(8)
	p := qjs.XJS_ToCStringLen2(v.tls, v.ctx, length, s.c, 0)
	if p == 0 {
		panic(NoMemory{})
	}
	return bytesAt(p, uintptr(*at[qjs.Tsize_t](length))+1)[:*at[qjs.Tsize_t](length)]
}

// ReleaseText takes back what BorrowText gave.
func (v *VM) ReleaseText(text []byte) { qjs.XJS_FreeCString(v.tls, v.ctx, address(text)) }

// Text gives a copy of what BorrowText would.
func (v *VM) Text(s Value) string {
	borrowed := v.BorrowText(s)
	text := string(borrowed)
	v.ReleaseText(borrowed)
	return text
}

// ToFloat converts as Number(x) does.
func (v *VM) ToFloat(x Value) (f float64, ok bool) {
	result := v.tls.Alloc(8)
	defer v.tls.Free(8)
	ok = qjs.XJS_ToFloat64(v.tls, v.ctx, result, x.c) >= 0
	return *at[float64](result), ok
}

// ParseJSON rounds long integers.
func (v *VM) ParseJSON(text []byte) Value {
	p := cString(v, text)
	x := Value{qjs.XJS_ParseJSON(v.tls, v.ctx, p, qjs.Tsize_t(len(text)), p+uintptr(len(text)))}
	if !x.IsException() {
		v.freeBytes(p)
	}
	return x
}

// NewObject makes {}.
func (v *VM) NewObject() Value { return Value{qjs.XJS_NewObject(v.tls, v.ctx)} }

// NewArray makes [].
func (v *VM) NewArray() Value { return Value{qjs.XJS_NewArray(v.tls, v.ctx)} }

// NewPromise is Promise.withResolvers.
func (v *VM) NewPromise() (promise, resolve, reject Value) {
	p := v.tls.Alloc(2 * valueBytes)
	defer v.tls.Free(2 * valueBytes)
	if promise = (Value{qjs.XJS_NewPromiseCapability(v.tls, v.ctx, p)}); promise.IsException() {
		panic(NoMemory{})
	}
	functions := at[[2]Value](p)
	return promise, functions[0], functions[1]
}

// IsFunction reports whether x can be called.
func (v *VM) IsFunction(x Value) bool { return qjs.XJS_IsFunction(v.tls, v.ctx, x.c) != 0 }

// IsArray is Array.isArray.
func (v *VM) IsArray(x Value) (isArray, ok bool) {
	result := qjs.XJS_IsArray(v.tls, v.ctx, x.c)
	return result > 0, result >= 0
}

// Atom is the name of a property, as the engine numbers it.
type Atom = qjs.TJSAtom

// The atoms that every VM has.
const (
	AtomLength  Atom = qjs.EJS_ATOM_length
	AtomMessage Atom = qjs.EJS_ATOM_message
	AtomName    Atom = qjs.EJS_ATOM_name
	AtomToJSON  Atom = qjs.EJS_ATOM_toJSON
)

// AtomString gives an atom's text.
func (v *VM) AtomString(a Atom) Value { return Value{qjs.XJS_AtomToString(v.tls, v.ctx, a)} }

// Get reads a property.
func (v *VM) Get(object Value, name Atom) Value {
	return Value{qjs.XGetProperty(v.tls, v.ctx, object.c, name)}
}

// GetNamed reads a property whose name has no atom yet.
func (v *VM) GetNamed(object Value, name string) Value {
	p := cString(v, name)
	x := qjs.XJS_GetPropertyStr(v.tls, v.ctx, object.c, p)
	v.freeBytes(p)
	return Value{x}
}

// setNamed takes x over.
func (v *VM) setNamed(object Value, name string, x Value) {
	p := cString(v, name)
	qjs.XJS_SetPropertyStr(v.tls, v.ctx, object.c, p, x.c)
	v.freeBytes(p)
}

// GetIndex reads an item.
func (v *VM) GetIndex(object Value, i uint32) Value {
	return Value{qjs.XJS_GetPropertyUint32(v.tls, v.ctx, object.c, i)}
}

// SetIndex takes x over.
func (v *VM) SetIndex(object Value, i uint32, x Value) (ok bool) {
	return qjs.XJS_SetPropertyUint32(v.tls, v.ctx, object.c, i, x.c) >= 0
}

// Define adds a property as a literal would, and takes key and x over.
func (v *VM) Define(object, key, x Value) (ok bool) {
	return qjs.XJS_DefinePropertyValueValue(v.tls, v.ctx, object.c, key.c, x.c, qjs.MJS_PROP_C_W_E) >= 0
}

// NameKinds chooses among an object's own properties.
type NameKinds int32

// The choices of properties.
const (
	EnumerableNames NameKinds = qjs.MJS_GPN_STRING_MASK | qjs.MJS_GPN_ENUM_ONLY
	PrivateNames    NameKinds = qjs.MJS_GPN_PRIVATE_MASK
)

// Names is a list of properties in the VM's memory.
type Names struct {
	table uintptr
	count uint32
}

// Len is the number of names.
func (n Names) Len() int { return int(n.count) }

// At gives the name at an index.
func (n Names) At(i int) Atom {
	return unsafe.Slice(at[qjs.TJSPropertyEnum](n.table), n.count)[i].Fatom
}

// OwnNames gives a list that the caller must hand to FreeNames.
func (v *VM) OwnNames(x Value, kinds NameKinds) (names Names, ok bool) {
	results := v.tls.Alloc(16)
	defer v.tls.Free(16)
	if qjs.XJS_GetOwnPropertyNames(v.tls, v.ctx, results, results+8, x.c, int32(kinds)) < 0 {
		return Names{}, false
	}
	return Names{*at[uintptr](results), *at[uint32](results + 8)}, true
}

// FreeNames takes back what OwnNames gave.
func (v *VM) FreeNames(n Names) { qjs.XJS_FreePropertyEnum(v.tls, v.ctx, n.table, n.count) }

// ValueOf calls x.valueOf().
func (v *VM) ValueOf(x Value) Value {
	return Value{qjs.XJS_Invoke(v.tls, v.ctx, x.c, qjs.EJS_ATOM_valueOf, 0, 0)}
}

// Call takes the arguments over.
func (v *VM) Call(function Value, args ...Value) Value {
	return v.CallMethod(function, Undefined, args...)
}

// CallMethod takes the arguments over.
func (v *VM) CallMethod(function, this Value, args ...Value) Value {
	size := (len(args) + 1) * valueBytes
	argv := v.tls.Alloc(size)
	defer v.tls.Free(size)
	copy(unsafe.Slice(at[Value](argv), len(args)), args)
	result := qjs.XJS_Call(v.tls, v.ctx, function.c, this.c, int32(len(args)), argv)
	for _, arg := range args {
		v.Free(arg)
	}
	return Value{result}
}

// Throw takes x over, and makes it the pending exception.
func (v *VM) Throw(x Value) { qjs.XJS_Throw(v.tls, v.ctx, x.c) }

// ThrowUncatchable is Throw, but no catch or finally block sees the exception.
func (v *VM) ThrowUncatchable(x Value) {
	v.Throw(x)
	qjs.XJS_SetUncatchableException(v.tls, v.ctx, 1)
}

// HasException reports whether one is pending.
func (v *VM) HasException() bool { return qjs.XJS_HasException(v.tls, v.ctx) != 0 }

// TakeException gives the pending exception, and clears it.
func (v *VM) TakeException() Value { return Value{qjs.XJS_GetException(v.tls, v.ctx)} }
