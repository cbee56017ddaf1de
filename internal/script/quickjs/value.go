package quickjs

import (
	"math"
	"unsafe"

	qjs "modernc.org/libquickjs"
)

// Value is a JavaScript value. The engine counts references: a method that takes a value borrows it, unless it says
// that it takes it over, and the caller must free a value that it is given.
type Value struct{ c qjs.TJSValue }

const valueBytes = int(unsafe.Sizeof(Value{}))

// The values that need no freeing and have no payload. Thrown stands for the exception that is pending.
var (
	Undefined = tagged(qjs.EJS_TAG_UNDEFINED, uint64(0))
	Null      = tagged(qjs.EJS_TAG_NULL, uint64(0))
	Thrown    = tagged(qjs.EJS_TAG_EXCEPTION, uint64(0))
)

func payload[T any](x *Value) *T { return (*T)(unsafe.Pointer(&x.c.Fu)) }

func tagged[T any](tag int64, content T) Value {
	x := Value{qjs.TJSValue{Ftag: tag}}
	*payload[T](&x) = content
	return x
}

// Integer makes a number that fits in 32 bits.
func Integer(n int) Value { return tagged(qjs.EJS_TAG_INT, uint64(uint32(n))) }

// Number makes any number.
func Number(f float64) Value { return tagged(qjs.EJS_TAG_FLOAT64, f) }

// Boolean makes true or false.
func Boolean(b bool) Value {
	if b {
		return tagged(qjs.EJS_TAG_BOOL, uint64(1))
	}
	return tagged(qjs.EJS_TAG_BOOL, uint64(0))
}

// Float reads a number.
func (x Value) Float() float64 {
	if x.c.Ftag == qjs.EJS_TAG_FLOAT64 {
		return *payload[float64](&x)
	}
	return float64(int32(*payload[uint64](&x)))
}

// Int reads a whole number.
func (x Value) Int() int { return int(x.Float()) }

// Bool reads a boolean.
func (x Value) Bool() bool { return x.Int() != 0 }

// IsUndefined reports whether x is Undefined.
func (x Value) IsUndefined() bool { return x.c.Ftag == qjs.EJS_TAG_UNDEFINED }

// IsException reports whether x is Thrown.
func (x Value) IsException() bool { return x.c.Ftag == qjs.EJS_TAG_EXCEPTION }

// Type is the form that a value has in the engine.
type Type int64

// The types of value.
const (
	TypeException Type = qjs.EJS_TAG_EXCEPTION
	TypeNull      Type = qjs.EJS_TAG_NULL
	TypeBool      Type = qjs.EJS_TAG_BOOL
	TypeInt       Type = qjs.EJS_TAG_INT
	TypeFloat     Type = qjs.EJS_TAG_FLOAT64
	TypeBigInt    Type = qjs.EJS_TAG_BIG_INT
	TypeString    Type = qjs.EJS_TAG_STRING
	TypeSymbol    Type = qjs.EJS_TAG_SYMBOL
	TypeObject    Type = qjs.EJS_TAG_OBJECT
)

// Type gives that of x.
func (x Value) Type() Type {
	switch x.c.Ftag {
	case qjs.EJS_TAG_SHORT_BIG_INT:
		return TypeBigInt
	case qjs.EJS_TAG_STRING_ROPE:
		return TypeString
	}
	return Type(x.c.Ftag)
}

// Object is the address of a JavaScript object, or 0. It holds no reference.
type Object uintptr

// Object gives 0 if x is a primitive.
func (x Value) Object() Object {
	if x.c.Ftag != qjs.EJS_TAG_OBJECT {
		return 0
	}
	return *payload[Object](&x)
}

// Value gives a borrowed value.
func (o Object) Value() Value { return tagged(qjs.EJS_TAG_OBJECT, o) }

// Class is the engine's kind of object, which code cannot change.
type Class int

// The classes that callers tell apart.
const (
	ClassObject    Class = qjs.EJS_CLASS_OBJECT
	ClassArray     Class = qjs.EJS_CLASS_ARRAY
	ClassError     Class = qjs.EJS_CLASS_ERROR
	ClassProxy     Class = qjs.EJS_CLASS_PROXY
	ClassNamespace Class = qjs.EJS_CLASS_MODULE_NS
	ClassMap       Class = qjs.EJS_CLASS_MAP
	ClassSet       Class = qjs.EJS_CLASS_SET
	ClassRegExp    Class = qjs.EJS_CLASS_REGEXP
	ClassRawJSON   Class = qjs.EJS_CLASS_RAWJSON
	ClassNumber    Class = qjs.EJS_CLASS_NUMBER
	ClassString    Class = qjs.EJS_CLASS_STRING
	ClassBoolean   Class = qjs.EJS_CLASS_BOOLEAN
	ClassBigInt    Class = qjs.EJS_CLASS_BIG_INT
	ClassPromise   Class = qjs.EJS_CLASS_PROMISE
	ClassReject    Class = qjs.EJS_CLASS_PROMISE_REJECT_FUNCTION
	ClassFunction  Class = qjs.EJS_CLASS_BYTECODE_FUNCTION // written in JavaScript, and neither async nor a generator
)

// Class gives 0 if o is.
func (o Object) Class() Class {
	if o == 0 {
		return 0
	}
	return Class(at[qjs.TJSObject](uintptr(o)).Fclass_id)
}

// union is the address of the part of an object whose layout depends on its class.
func (o Object) union() uintptr { return uintptr(o) + unsafe.Offsetof(qjs.TJSObject{}.Fu) }

// data is the address of what the object's class keeps for it.
func (o Object) data() uintptr { return *at[uintptr](o.union()) }

// IsInvalidDate reports whether o is a Date whose time is NaN.
func (o Object) IsInvalidDate() bool {
	return o.Class() == qjs.EJS_CLASS_DATE && math.IsNaN(at[Value](o.union()).Float())
}

func blockHeader(p uintptr) *qjs.TJSMallocBlockHeader {
	return at[qjs.TJSMallocBlockHeader](p - unsafe.Sizeof(qjs.TJSMallocBlockHeader{}))
}

// Pin keeps the object for as long as its VM lasts. Unlike Dup, it does not call the engine.
func (o Object) Pin() { blockHeader(uintptr(o)).Fref_count++ }
