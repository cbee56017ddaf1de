package quickjs

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// These tests fail if another release of the engine lays out its memory differently.

func TestLinksLeadToThePromisesThatTheCodeMade(t *testing.T) {
	t.Parallel()
	for expression, want := range map[string]LinkKind{
		`p.then((x) => x)`:                          Runs,
		`p.catch(() => {})`:                         Passes,
		`p.finally(() => {})`:                       Runs,
		`(async () => { await p })()`:               Runs,
		`(async function* () { await p })().next()`: Runs,
		`Promise.race([p])`:                         Races,
		`Promise.any([p])`:                          Races,
		`Promise.all([p])`:                          Joins,
		`Promise.allSettled([p])`:                   Joins,
	} {
		WithPlainVM(func(v *VM) {
			p := eval(t, v, compile(t, `var p = new Promise(() => {}); p`)).Object()
			require.False(t, p.IsHandled())
			next := eval(t, v, compile(t, expression)).Object()
			links := p.AppendLinks(nil)
			require.Equal(t, []any{want, next}, []any{links[0].Kind, links[0].Settler.Settles()}, expression)
			require.Subset(t, v.PendingPromises(), []Object{p, next})
			require.True(t, p.IsHandled())
		})
	}
}

func TestPromisesAndSettlersAreReadAsTheCodeLeftThem(t *testing.T) {
	t.Parallel()
	WithPlainVM(func(v *VM) {
		object := func(source string) Object { return eval(t, v, compile(t, source)).Object() }
		promise := object(`var {promise, resolve, reject} = Promise.withResolvers(), a = () => {}, b = () => {};
			promise.then(a); promise.catch(b); promise`)
		reactions := slices.Collect(promise.Reactions())
		require.Equal(t, []Object{object("a"), 0, 0, object("b")},
			[]Object{reactions[0].OnValue, reactions[0].OnRejection, reactions[1].OnValue, reactions[1].OnRejection})
		require.False(t, object("resolve").HoldsItsPromiseAlone())
		require.True(t, object("Promise.withResolvers().resolve").HoldsItsPromiseAlone())

		twoAway := object(`((settle) => { const finish = () => settle(); return () => finish() })(reject)`)
		require.Zero(t, twoAway.CapturedSettler(1, false))
		require.Equal(t, object("reject"), twoAway.CapturedSettler(2, false))

		object("reject(7)")
		require.True(t, promise.IsRejected() && !promise.IsPending() && object("resolve").IsUsed())
		require.Equal(t, 7, promise.Result().Int())
		require.Zero(t, twoAway.CapturedSettler(2, false))
		require.True(t, object("new Date(NaN)").IsInvalidDate() && !object("new Date(0)").IsInvalidDate())
	})
}

// hostFunc is a Host that has only functions.
type hostFunc struct {
	Host
	call func(args []Value) Value
}

func (h hostFunc) CallHost(_ int, args []Value) Value { return h.call(args) }

func TestKeptFramesGiveTheStackThatAnErrorHad(t *testing.T) {
	t.Parallel()
	WithPlainVM(func(v *VM) {
		where := eval(t, v, compile(t, `() => new Error().stack`))
		var frames Frames
		var want string
		v.Host = hostFunc{call: func(args []Value) Value {
			require.Equal(t, []bool{false, true}, []bool{args[0].IsUndefined(), args[1].IsUndefined()})
			frames, want = v.Frames(), v.Text(v.Call(where))
			return Undefined
		}}
		v.InstallHost([]HostFunction{{Name: "mark", Arity: 2}})
		eval(t, v, compile(t, "function inner() {\n host.mark(1) }\n (function outer() { inner() })()"))

		require.Contains(t, want, "at inner (test.js:2:")
		require.Equal(t, want, v.Text(v.WithFrames(frames, func() Value { return v.Call(where) })))
	})
}

func TestAJobIsSkippedOnlyIfItIsGivenTheObject(t *testing.T) {
	t.Parallel()
	WithPlainVM(func(v *VM) {
		stop := v.RunScript(compile(t, `var seen = [], stop = {id: 2};
			for (const x of [{id: 1}, stop, {id: 3}]) Promise.reject(x).catch(({id}) => seen.push(id));
			stop`)).Object()
		for job := v.JobAfter(0); job != 0; job = v.JobAfter(job) {
			job.SkipIfGiven(stop)
		}
		require.Equal(t, "1,3", v.Text(eval(t, v, compile(t, "seen"))))
	})
}
