package script

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/script/quickjs"
)

func TestNothingOneRunDoesIsVisibleToTheNext(t *testing.T) {
	t.Parallel()
	limits := testLimits
	limits.MemoryBytes = 4 << 20
	s := newSandbox(t, limits)
	p, err := s.Compile(`let runs = 0;` + workflow(`
		const seen = [runs++, globalThis.mark, {}.mark, [].at(0), Date.now(), ctx.mark, tasks.mark.mark, Math.random(),
			Symbol.keyFor(Symbol.for("s")), Object.isFrozen(Math)];
		await map(tasks.a, [1], {key: String});
		globalThis.mark = Object.prototype.mark = ctx.mark = tasks.mark.mark = new ArrayBuffer(input);
		Array.prototype.at = Date.now = () => "changed";
		Object.freeze(Math);
		sleep(1);
		return seen`))
	require.NoError(t, err)
	var first [3]Turn
	for i, hoard := range []string{"1", "1", "3e6", "3e6", "1", "1", "1e5", "3e6", "1"} {
		r, opening := s.Start(p, []byte(hoard), testEnv)
		turns := [3]Turn{opening, r.Deliver(Outcome{ID: 1}, testEnv), r.Conclude()}
		if i == 0 {
			first = turns
		}
		require.Contains(t, result(t, turns[2]), "[0,null,null,null,1767323045006,null,null,")
		require.Equal(t, first, turns)
	}
}

// The image's first region is unmapped, so a pointer that restore failed to move would fault here.
func TestEveryBuiltInWorksInACopyOfTheImage(t *testing.T) {
	t.Parallel()
	require.Equal(t, `[true,"Declined",3,"b",7,[1,2],"1,2","é"]`, result(t, echo(t, newSandbox(t, testLimits), workflow(`
		const seen = new Set();
		const visit = (x) => {
			if (Object(x) !== x || seen.has(x)) return;
			seen.add(x);
			visit(Object.getPrototypeOf(x));
			for (const key of Reflect.ownKeys(x)) Object.values(Object.getOwnPropertyDescriptor(x, key)).forEach(visit);
		};
		visit([globalThis, ctx]);
		for (let i = 0; i < 1e4; i++) { const cycle = {["p" + (i % 3000)]: i}; cycle.self = cycle }
		class Declined extends Error { constructor() { super(); this.name = "Declined" } }
		const o = {};
		o.toString = o.constructor = o.valueOf = () => 1;
		return [seen.size > 500 && visit instanceof Function, new Declined().name, o + 2, /a(?<x>b)/.exec("ab").groups.x,
			new WeakMap([[o, 7]]).get(o), await tasks.a([2, 1].toSorted()), Uint8Array.of(1, 2).join(), "e\u0301".normalize()]
	`), "null")))
}

func TestSizeFollowsWhatAScriptHolds(t *testing.T) {
	t.Parallel()
	r, _ := start(t, newSandbox(t, testLimits), workflow(`
		await tasks.a(); let hoard = new ArrayBuffer(8 << 20); await tasks.a(); hoard = null; await tasks.a()`), "null")
	small := r.Size()
	require.Positive(t, small)
	r.Deliver(Outcome{ID: 1}, testEnv)
	require.Greater(t, r.Size(), small+8<<20)
	r.Deliver(Outcome{ID: 2}, testEnv)
	require.Less(t, r.Size(), 2*small)
	r.Close()
	r.Close()
	require.Zero(t, r.Size())
	require.Zero(t, r.Deliver(Outcome{ID: 3}, testEnv))
}

func TestScriptsRunAtOnceOnChangingGoroutines(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	p, err := s.Compile(threeCalls)
	require.NoError(t, err)
	scripts, turns := make([]*Script, 4*minWorkers), make([]Turn, 4*minWorkers)
	for id := range 4 {
		var group sync.WaitGroup
		for i := range scripts {
			group.Go(func() {
				if id == 0 {
					scripts[i], turns[i] = s.Start(p, fmt.Append(nil, i), testEnv)
				} else {
					turns[i] = scripts[i].Deliver(Outcome{ID: id, Value: turns[i].Commands[0].Input}, testEnv)
				}
			})
		}
		group.Wait()
	}
	for i, turn := range turns {
		require.Equal(t, fmt.Sprint(i), result(t, turn))
	}
}

func TestABlockedWorkerStallsNoOtherRun(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, testLimits)
	entered, leave, left := make(chan struct{}), make(chan struct{}), make(chan any)
	go func() {
		left <- s.workers.run(&vm{VM: &quickjs.VM{}}, &module{}, time.Minute, func() { close(entered); <-leave })
	}()
	<-entered
	require.Equal(t, "1", result(t, echo(t, s, threeCalls, "1")))
	s.Close()
	close(leave)
	require.Nil(t, <-left)
}
