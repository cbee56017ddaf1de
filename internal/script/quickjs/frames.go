package quickjs

import (
	"slices"
	"unsafe"

	qjs "modernc.org/libquickjs"
)

const maxFrames = 12

// Frames is a call stack, innermost first. It is cheap to take, as it has no lines and columns yet.
type Frames []frame

type frame struct {
	function Value
	pc       uintptr
}

// Frames gives the innermost calls under way. The caller must free them.
func (v *VM) Frames() Frames {
	var found [maxFrames]frame
	n := 0
	for p := v.runtime().Fcurrent_stack_frame; p != 0 && n < len(found); n++ {
		f := at[qjs.TJSStackFrame](p)
		found[n], p = frame{v.Dup(Value{f.Fcur_func}), f.Fcur_pc}, f.Fprev_frame
	}
	return slices.Clone(found[:n])
}

// FreeFrames takes back what Frames gave.
func (v *VM) FreeFrames(frames Frames) {
	for _, f := range frames {
		v.Free(f.function)
	}
}

// WithFrames calls f as if from within the frames, so that an Error made meanwhile has them in its stack.
func (v *VM) WithFrames(frames Frames, f func() Value) Value {
	const frameBytes = int(unsafe.Sizeof(qjs.TJSStackFrame{}))
	rt, size := v.runtime(), (len(frames)+1)*frameBytes
	memory := v.tls.Alloc(size)
	defer v.tls.Free(size)
	outer := rt.Fcurrent_stack_frame
	for i, f := range slices.Backward(frames) {
		p := memory + uintptr(i*frameBytes)
		*at[qjs.TJSStackFrame](p) = qjs.TJSStackFrame{
			Fprev_frame: rt.Fcurrent_stack_frame, Fcur_func: f.function.c, Fcur_pc: f.pc,
		}
		rt.Fcurrent_stack_frame = p
	}
	result := f()
	rt.Fcurrent_stack_frame = outer
	return result
}
