package script

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/script/quickjs"
)

// sharingCode gives code whose runs all start in one shared heap, in a sandbox that only the test bills for time.
func sharingCode(t *testing.T, source string) (*Sandbox, *module, *codeImage) {
	s := newSandbox(t, testLimits)
	s.workers.tick = time.Hour
	m := parseModule(t, s, source, EngineVersion)
	img := s.buildCodeImage(m, EngineVersion)
	img.heaps = quickjs.NewHeapPool(img.Image, 1, &s.sharedBytes)
	t.Cleanup(img.heaps.Close)
	return s, m, img
}

// startShared tries again when a busy machine has made a run take so long that it got a heap of its own.
func startShared(t *testing.T, s *Sandbox, m *module, img *codeImage, input string) (*Script, Turn) {
	for range 200 {
		r, turn := s.start(m, img, []byte(input), testEnv)
		if t.Cleanup(r.Close); r.history != nil {
			return r, turn
		}
	}
	t.Fatal("no run got a shared heap")
	return nil, Turn{}
}

func TestRunsInOneHeapSeeNothingOfEachOther(t *testing.T) {
	t.Parallel()
	s, m, img := sharingCode(t, `const cells = Array.from({length: 3000}, () => ({n: 0})), bytes = new Uint8Array(1e5);`+
		workflow(`for (let step = 0; step < 3; step++) {
				cells[input * 150 + step].n += input; bytes[input * 5000 + step * 64]++; Object.prototype["p" + input] = 1;
				await tasks.a();
			}
			const inherited = []; for (const name in {}) inherited.push(name);
			let n = 0; for (let i = 0; i < 3000; i += 150) n += cells[i].n + bytes[i / 150 * 5000];
			return [n, inherited]`))
	scripts := make([]*Script, 20)
	for i := range scripts {
		scripts[i], _ = startShared(t, s, m, img, fmt.Sprint(i))
		require.Less(t, scripts[i].vm.ChangedBytes(), 64<<10, "a run holds only what it changed")
	}
	for id := 1; id <= 3; id++ {
		for i, r := range scripts {
			if turn := r.Deliver(Outcome{ID: id}, testEnv); id == 3 {
				require.Equal(t, fmt.Sprintf(`[%d,["p%d"]]`, i+1, i), result(t, turn))
			}
		}
	}
}

func TestARunGoesOnAlikeWhenItLeavesItsSharedHeap(t *testing.T) {
	t.Parallel()
	const body = `const seen = [Math.random(), await tasks.a(input)];
		%s;
		await tasks.bad().catch((e) => seen.push(e.stack));
		return [seen.length, Math.random(), await tasks.a(seen[0])]`
	for name, c := range map[string]struct {
		middle   string
		dropHeap bool
	}{
		"the heap is dropped": {dropHeap: true},
		"many calls":          {middle: `for (let i = 0; i < 100; i++) await tasks.a(i)`},
		"a large outcome":     {middle: `seen.push(await tasks.a("x".repeat(7e4)))`},
		"a large block":       {middle: `seen.push(new ArrayBuffer(1e6))`},
		"many small blocks":   {middle: `for (let i = 0; i < 40; i++) seen.push(new ArrayBuffer(1e4))`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, m, img := sharingCode(t, workflow(fmt.Sprintf(body, c.middle)))
			var shared []bool
			got := transcribeWith(s, m, img, "1", testEnv, func(r *Script) {
				if shared = append(shared, r.history != nil); c.dropHeap {
					img.heaps.Close()
				}
			})
			require.Equal(t, transcribeWith(s, m, nil, "1", testEnv, func(*Script) {}), got)
			require.False(t, shared[len(shared)-1])
			result(t, got.end())
		})
	}
}

func TestAHistoryKeepsItsOwnCopyOfValues(t *testing.T) {
	t.Parallel()
	s, m, img := sharingCode(t, workflow(`return [await tasks.a(), await tasks.a()]`))
	r, _ := startShared(t, s, m, img, "null")
	buffer := []byte("1")
	r.Deliver(Outcome{ID: 1, Value: buffer}, testEnv)
	buffer[0] = '2'
	img.heaps.Close()
	require.Equal(t, "[1,2]", result(t, r.Deliver(Outcome{ID: 2, Value: buffer}, testEnv)))
	require.Zero(t, s.sharedBytes.Load())
}

func TestAnEndlessTurnHoldsUpNoRunOfItsHeap(t *testing.T) {
	t.Parallel()
	for _, loop := range []string{`for (;;);`, `Array(2 ** 32 - 1).join("")`} {
		s, m, img := sharingCode(t, workflow(`if (await tasks.a()) `+loop+"\nreturn input"))
		runaway, _ := startShared(t, s, m, img, "1")
		bystander, _ := startShared(t, s, m, img, "2")
		ended, passed := make(chan Turn, 1), make(chan Turn, 1)
		go func() { ended <- runaway.Deliver(Outcome{ID: 1, Value: []byte("true")}, testEnv) }()
		require.Eventually(t, func() bool { return s.workers.running() == 1 }, patience, time.Millisecond)
		go func() { passed <- bystander.Deliver(Outcome{ID: 1}, testEnv) }()

		billUntil := func(done chan Turn, each time.Duration) Turn {
			require.Eventually(t, func() bool {
				s.workers.bill(each, each)
				return len(done) == 1
			}, patience, time.Millisecond)
			return <-done
		}
		require.Equal(t, "2", result(t, billUntil(passed, time.Millisecond)))
		require.Empty(t, ended)
		require.Contains(t, failure(t, billUntil(ended, time.Hour)).Message, "--script-timeout")
	}
}
