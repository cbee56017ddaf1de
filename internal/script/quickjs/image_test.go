package quickjs

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// The state has keys that are hashed by address, and each step changes it.
const (
	setUp = `
		var keys = Array.from({length: 90}, (_, i) => [{}, Symbol(), "k" + i][i % 3]);
		var ranks = new Map(keys.map((key, i) => [key, i])), marks = new WeakSet(keys.filter((_, i) => i % 3 < 2));
		var counter = (function* () { for (let n = 0; ; n++) yield n })(), log = [], bytes = new Uint8Array(20000);
		class Point { x = 1; y = 2 }
		new Point();`
	step = `
		ranks.delete(keys[%[1]d]); bytes[%[1]d * 200]++; Point.prototype["p%[1]d"] = log.push(counter.next().value);
		Promise.resolve().then(() => log.push("job"));
		JSON.stringify([keys.map((key) => ranks.get(key)), keys.filter((key) => marks.has(key)).length, log,
			bytes.indexOf(1), Object.keys(Point.prototype), new Point()])`
)

// stepsAndResults gives the steps of a few VMs, and what each step gives in a plain VM.
func stepsAndResults(t *testing.T) (steps [3][3][]byte, want [3][3]string) {
	for i := range steps {
		WithPlainVM(func(v *VM) {
			eval(t, v, compile(t, setUp))
			for j := range steps[i] {
				steps[i][j] = compile(t, fmt.Sprintf(step, 30*i+j))
				want[i][j] = v.Text(eval(t, v, steps[i][j]))
			}
		})
	}
	return steps, want
}

func TestCopiesOfAnImageActAsPlainVMs(t *testing.T) {
	t.Parallel()
	img, regions := buildImage(t, compile(t, setUp)), &RegionPool{}
	defer regions.Close()
	steps, want := stepsAndResults(t)
	for i := range steps {
		v := img.NewVM(regions)
		for j, step := range steps[i] {
			got, _ := tryIn(t, v, step)
			require.Equal(t, want[i][j], got)
		}
		v.Close(regions)
	}
}

func TestVMsInASharedHeapActAsPlainVMsAndLeaveNoTrace(t *testing.T) {
	t.Parallel()
	pool := newHeapPool(t, buildImage(t, compile(t, setUp)))
	steps, want := stepsAndResults(t)
	heap := pool.NewVM().SharedHeap()
	before := slices.Clone(heap.region[:heap.imageBytes])
	interleave := func() (got [3][3]string, ok bool) {
		vms := []*VM{pool.NewVM(), pool.NewVM(), pool.NewVM()}
		for j := range steps[0] {
			for i, v := range vms {
				got[i][j], ok = tryIn(t, v, steps[i][j])
				require.True(t, slices.Equal(before, heap.region[:heap.imageBytes]), "the image was not put back")
				if !ok {
					return got, false
				}
			}
		}
		return got, true
	}
	for losses := 0; ; losses++ {
		require.LessOrEqual(t, losses, len(heap.writable), "each loss makes a page writable")
		if got, ok := interleave(); ok {
			require.Positive(t, losses)
			require.Equal(t, want, got)
			return
		}
	}
}

func TestAVMThatKeepsItsSharedHeapLosesTheOthers(t *testing.T) {
	t.Parallel()
	pool := newHeapPool(t, buildImage(t, compile(t, setUp)))
	steps, want := stepsAndResults(t)
	keeper, other := pool.NewVM(), pool.NewVM()
	defer keeper.Close(nil)
	require.True(t, keeper.SwapIn())
	keeper.KeepHeap()

	got, _ := tryIn(t, keeper, steps[0][0])
	require.Equal(t, want[0][0], got)
	require.False(t, other.SwapIn())
	require.NotSame(t, other.SharedHeap(), pool.NewVM().SharedHeap())
}

func TestSharedHeapsStayWithinTheirBudget(t *testing.T) {
	t.Parallel()
	var used atomic.Int64
	used.Store(maxSharedBytes - chunkBytes)
	img := buildImage(t, compile(t, "0"))
	first, second := NewHeapPool(img, 1, &used), NewHeapPool(img, 1, &used)
	defer second.Close()
	require.NotNil(t, first.NewVM())
	require.Nil(t, second.NewVM())
	first.Close()
	require.Nil(t, first.NewVM())
	require.NotNil(t, second.NewVM())
}

func TestTheEngineFindsTheShapesOfACopy(t *testing.T) {
	t.Parallel()
	makeAnother := compile(t, "var other = {a: 3, b: 4}")
	added := func(v *VM) int32 {
		before := v.runtime().Fshape_hash_count
		v.Free(eval(t, v, makeAnother))
		return v.runtime().Fshape_hash_count - before
	}
	first := compile(t, "var kept = [{}, {a: 1}, {a: 1, b: 2}], other")
	v := buildImage(t, first).NewVM(&RegionPool{})
	defer v.Close(nil)
	v.SetMemoryLimit(chunkBytes)
	v.Enter(newStack(t))
	WithPlainVM(func(plain *VM) {
		plain.Free(eval(t, plain, first))
		require.Equal(t, added(plain), added(v))
	})
}

func TestABurstGivesItsRegionsBack(t *testing.T) {
	t.Parallel()
	pool := &RegionPool{}
	defer pool.Close()
	const most = maxPooledBytes / chunkBytes
	for range most + 10 {
		pool.put(mustMapPages(chunkBytes))
	}
	kept := func() int {
		pool.mu.Lock()
		defer pool.mu.Unlock()
		return len(pool.regions)
	}
	require.LessOrEqual(t, kept(), most)
	require.Eventually(t, func() bool { return kept() == 0 }, time.Minute, 50*time.Millisecond)
}

func TestSizeClassesCoverEveryRequest(t *testing.T) {
	t.Parallel()
	var sizes []uintptr
	for n := uintptr(1); n <= maxClassBytes; n++ {
		class, size := sizeClass(n)
		if class == len(sizes) {
			sizes = append(sizes, size)
		}
		if size < n || size%headerBytes != 0 || sizes[class] != size {
			t.Fatalf("%d bytes get class %d, of %d bytes", n, class, size)
		}
	}
	require.Len(t, sizes, classCount)
}
