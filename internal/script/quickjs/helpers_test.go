package quickjs

import (
	"math"
	"runtime/debug"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func compile(t *testing.T, source string) (bytecode []byte) {
	WithPlainVM(func(v *VM) {
		var ok bool
		if bytecode, ok = v.Compile("test.js", source, Script); !ok {
			t.Fatal(v.Text(v.TakeException()))
		}
	})
	return bytecode
}

// eval gives the value of a script's last statement, once the jobs that it queued have run.
func eval(t *testing.T, v *VM, bytecode []byte) Value {
	x := v.RunScript(bytecode)
	if x.IsException() {
		t.Fatal(v.Text(v.TakeException()))
	}
	for v.JobAfter(0) != 0 {
		require.True(t, v.RunJob())
	}
	return x
}

func newStack(t *testing.T) *Stack {
	s := NewStack()
	t.Cleanup(s.Close)
	return s
}

func buildImage(t *testing.T, setUp []byte) *Image {
	img := BuildImage(chunkBytes, nil, func(v *VM) bool {
		v.Init(newStack(t))
		v.Free(eval(t, v, setUp))
		return true
	})
	require.NotNil(t, img)
	return img
}

func newHeapPool(t *testing.T, img *Image) *HeapPool {
	p := NewHeapPool(img, 1, new(atomic.Int64))
	t.Cleanup(p.Close)
	return p
}

// tryIn gives the text of a script's value in a copy of an image. It is false if the copy was lost.
func tryIn(t *testing.T, v *VM, bytecode []byte) (text string, ok bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	if !v.SwapIn() {
		return "", false
	}
	stack := NewStack()
	defer stack.Close()
	defer func() {
		if panicked := recover(); panicked != nil && !v.SharedHeap().WroteReadOnly(v, panicked) {
			panic(panicked)
		}
		v.SwapOut()
	}()
	v.SetMemoryLimit(math.MaxInt32)
	v.Enter(stack)
	v.PostponeCollection(chunkBytes)
	return v.Text(eval(t, v, bytecode)), true
}
