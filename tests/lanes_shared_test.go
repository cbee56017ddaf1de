package tests

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

const joins = `"when_full":"join"`

func withMessage(payload harness.Raw) string { return `"event":` + harness.EventBody("m", payload) }

// startTogether sends 20 starts at once in the lane "a", and gives the one run that they all name.
func (l *laneScene) startTogether() string {
	runs := make([]harness.Run, 20)
	concurrently(l.t, len(runs), func(i int) error {
		return l.TryInto(&runs[i], http.MethodPost, "/v1/runs", harness.StartBody(l.name, `{"who":"a"}`))
	})
	require.Equal(l.t, slices.Repeat([]string{runs[0].ID}, len(runs)), runIDs(runs))
	return runs[0].ID
}

// startParent starts a run such as "a1", which awaits a child of the scene's workflow and returns how that ended.
func (l *laneScene) startParent(run string) {
	l.PutWorkflow(l.name+"_parent", script(`return ctx.workflows.`+l.name+`(input).then((r) => r.run,
		(e) => e.errorType ?? e.name)`))
	l.StartRun(l.name+"_parent", fmt.Sprintf(`{"who":%q,"run":%q}`, run[:1], run), `"run_id":"`+l.id(run)+`"`)
	l.rest()
}

func (l *laneScene) childOf(run string) string { return l.AwaitChildren(l.id(run), 1)[0] }

func TestStartsInOneLaneShareARun(t *testing.T) {
	playLanes(t, []laneScenario{{"starts that race join one chain", func(l *laneScene) {
		h := l.task(harness.Echo)
		l.define(`await `+l.call("1")+`; await ctx.waitForEvent("release"); if (input.who) return ctx.continueAsNew({})`,
			inLanes, joins)
		first := l.startTogether()
		l.Send(first, "release", "null")
		l.kill()
		require.Equal(l.t, l.Run(first).ContinuedAs, l.startTogether())
		l.Send(first, "release", "null")
		l.Result(first)
		require.NotEqual(l.t, first, l.startTogether())
		l.rest()
		require.Len(l.t, l.Runs("workflow="+l.name), 3)
		require.Len(l.t, slices.Compact(slices.Sorted(slices.Values(collect(h.Requests(), harness.Request.Key)))), 3)
	}}, {"delayed starts join", func(l *laneScene) {
		l.define(`return input.run`, inLanes, joins)
		l.post("a1", `"delay":60`).Expect(http.StatusCreated)
		l.kill()
		require.Equal(l.t, l.id("a1"), l.post("a2", `"delay":60`).Expect(http.StatusOK).Run().ID)
		l.pass(1, 60)
		requireResult(l.t, `"a1"`, l.post("a2", `"delay":60`).Expect(http.StatusOK).Run())
		require.Len(l.t, l.Runs("workflow="+l.name), 1)
	}}, {"a start's event is delivered once", func(l *laneScene) {
		l.define(`const all = []; for (let m; (m = await ctx.waitForEvent("m", {timeout: 60})); ) all.push(m); return all`,
			inLanes, joins)
		for range 2 {
			l.post("a1", withMessage("1")).Expect(http.StatusCreated, http.StatusOK)
			l.post("a2", withMessage("2")).Expect(http.StatusOK)
			l.kill()
		}
		l.post("a1", withMessage("3")).Problem(http.StatusUnprocessableEntity)
		l.post("a2", withMessage("3")).Problem(http.StatusUnprocessableEntity)
		l.pass(1, 60)
		requireResult(l.t, "[1,2]", l.Run(l.id("a1")))
	}}, {"a start that joins during the last call is made again", func(l *laneScene) {
		h := l.task(accept, callbackMode)
		l.define(`const m = await ctx.waitForEvent("m"); if (m === 1) await `+l.call("m")+`; return [input.run, m]`,
			inLanes, joins)
		l.post("a1", withMessage("1"))
		last := h.Await(1)[0]
		l.post("a2", withMessage("2")).Expect(http.StatusOK)
		l.post("a3", withMessage("3")).Expect(http.StatusOK)
		l.kill()
		l.Post(callbackPath(last), `{"result":null}`).Expect(http.StatusOK)
		l.rest()
		for n := 1; n <= 3; n++ {
			run := l.post(fmt.Sprint("a", n), withMessage(fmt.Sprint(n))).Expect(http.StatusOK).Run()
			requireResult(l.t, fmt.Sprintf(`["a%d",%d]`, n, n), run)
		}
	}}, {"a start that is made again has a whole deadline", func(l *laneScene) {
		const body = `await ctx.sleep(60); if (input.run !== "a1") await ctx.waitForEvent("m");
			if (input.run === "a3") await ctx.sleep(99)`
		l.define(body, inLanes, joins)
		l.start("a1")
		l.post("a2", withMessage("2"), `"deadline":61`).Expect(http.StatusOK)
		l.post("a3", withMessage("3")).Expect(http.StatusOK)
		l.define(body, inLanes, joins, `"deadline":90`)
		l.pass(3, 60)
		l.expect("a2 completed, a3 waiting")
		l.pass(1, 30)
		requireFailure(l.t, "DeadlineExceededError", l.Run(l.id("a3")))
	}}, {"a cancelled run keeps a start's event for its retry", func(l *laneScene) {
		l.define(`await ctx.sleep(60); return ctx.waitForEvent("m")`, inLanes, joins)
		l.start("a1")
		l.post("a2", withMessage("2"))
		l.Cancel(l.id("a1"))
		l.rest()
		require.Len(l.t, l.Runs("workflow="+l.name), 1)
		retry := l.Post("/v1/runs/"+l.id("a1")+"/retry", "{}").Run()
		l.pass(1, 60)
		requireResult(l.t, "2", l.Run(retry.ID))
	}}, {"a full lane rejects starts, retries and forks", func(l *laneScene) {
		l.define(holding, inLanes, `"when_full":"reject"`)
		l.start("a1", "b1")
		require.Equal(l.t, "LaneBusyError", l.post("a2").Problem(http.StatusConflict).Code)
		l.post("a1").Expect(http.StatusOK)
		l.Cancel(l.id("a1"))
		l.start("a2")
		for _, whenFull := range []string{"reject", "join", "replace"} {
			l.define(holding, inLanes, `"when_full":"`+whenFull+`"`)
			for _, action := range []string{"/retry", "/fork"} {
				require.Equal(l.t, "LaneBusyError", l.Post("/v1/runs/"+l.id("a1")+action, "{}").Problem(409).Code)
			}
		}
		l.expect("a2 waiting")
		require.Empty(l.t, l.Run(l.id("a1")).RetriedAs)
	}}, {"a bulk retry keeps a lane's order", func(l *laneScene) {
		h := l.task(harness.Fail("Down", "no"))
		l.define(`return `+l.call("input.run"), inLanes, `"lane_concurrency":1`)
		runs, ids := numbered("a", 1, 4), []string{}
		for _, run := range slices.Backward(runs) {
			ids = append(ids, `"`+l.id(run)+`"`)
		}
		l.start(runs...)
		l.rest()
		l.Post("/v1/retries", `{"run_ids":[`+strings.Join(ids, ",")+`]}`).Expect(http.StatusOK)
		l.rest()
		require.Equal(l.t, slices.Repeat(runs, 2), bodiesOf(h))
	}}, {"a run that replaces another begins when that has cleaned up", func(l *laneScene) {
		l.define(`try { await ctx.waitForEvent("release") } finally { await ctx.sleep(10, {shield: true}) }`,
			inLanes, `"when_full":"replace"`)
		l.start("a1", "a2", "a3")
		l.kill()
		l.expect("a1 waiting, a2 cancelled, a3 queued")
		l.pass(1, 10)
		l.expect("a1 cancelled, a3 waiting")
	}}, {"a debounce takes the latest input", func(l *laneScene) {
		l.task(harness.Echo)
		l.define(`return `+l.call("input.run"), inLanes, `"debounce":{"period":10,"max_wait":25}`)
		l.start("a1", "b1")
		for _, run := range []string{"a2", "a3"} {
			l.pass(1, 9)
			require.Equal(l.t, l.id("a1"), l.post(run).Expect(http.StatusOK).Run().ID)
		}
		l.post("a2").Expect(http.StatusOK)
		l.kill()
		l.pass(1, 6)
		l.expect("a1 queued, b1 completed")
		require.Equal(l.t, "debounce", l.queuedFor("a1"))
		l.pass(1, 1)
		requireResult(l.t, `"a3"`, l.Run(l.id("a1")))
		l.start("a4")
		requireResult(l.t, `"a3"`, l.Fork(l.id("a1"), `"before_task":"`+l.name+`"`))
	}}, {"a batch takes every input", func(l *laneScene) {
		l.task(harness.Echo)
		l.define(`return `+l.call("input.map((i) => i.run).join()"), inLanes, `"batch":{"size":3,"period":60}`)
		for _, run := range numbered("a", 1, 5) {
			l.post(run).Expect(http.StatusCreated, http.StatusOK)
		}
		l.start("b1", "c1")
		l.post("c2")
		deepest := `{"who":"b","run":` + strings.Repeat("[", 199) + strings.Repeat("]", 199) + `}`
		require.Contains(l.t, l.Post("/v1/runs", harness.StartBody(l.name, deepest)).Problem(422).Detail, "a batch of only")
		l.kill()
		l.expect("a1 completed, a4 queued")
		l.Cancel(l.id("c1"))
		l.pass(1, 60)
		for run, want := range map[string]string{"a1": `"a1,a2,a3"`, "a4": `"a4,a5"`, "b1": `"b1"`} {
			requireResult(l.t, want, l.Run(l.id(run)))
			requireResult(l.t, want, l.Fork(l.id(run), `"fork_point_seq":1`))
		}
		requireResult(l.t, `"c1,c2"`, l.Retry(l.id("c1")))
	}}, {"a fork's child with another input still gets a batch", func(l *laneScene) {
		l.define(`return input[0]`, `"batch":{"size":1,"period":60}`)
		l.startParent("a1")
		requireResult(l.t, `"a1"`, l.Result(l.id("a1")))
		requireResult(l.t, `"a2"`, l.Fork(l.id("a1"),
			`"fork_point_seq":1,"reuse_results":true,"workflow_input":{"run":"a2"}`))
	}}, {"a parent's child meets a full lane", func(l *laneScene) {
		for lane, c := range map[string]struct{ whenFull, want string }{
			"q": {"queue", `"q2"`}, "j": {"join", `"j1"`}, "r": {"reject", `"LaneBusyError"`}, "p": {"replace", `"p2"`},
		} {
			l.define(holding, inLanes, `"lane_concurrency":1`, `"when_full":"`+c.whenFull+`"`)
			l.start(lane + "1")
			if l.startParent(lane + "2"); c.whenFull == "queue" {
				l.kill()
			}
			if c.whenFull != "replace" {
				l.release(lane + "1")
			}
			if c.whenFull == "queue" || c.whenFull == "replace" {
				l.Send(l.childOf(lane+"2"), "release", "null")
			}
			requireResult(l.t, c.want, l.Result(l.id(lane+"2")))
		}
	}}, {"a parent's child is replaced", func(l *laneScene) {
		l.define(holding, inLanes, `"when_full":"replace"`)
		l.startParent("a1")
		l.kill()
		l.start("a2")
		requireResult(l.t, `"CancelledError"`, l.Result(l.id("a1")))
	}}, {"no parent's end cancels a shared child", func(l *laneScene) {
		l.define(holding, inLanes, joins)
		for _, parent := range []string{"a1", "a2", "a3", "a4"} {
			l.startParent(parent)
		}
		l.Cancel(l.id("a1"))
		l.Post("/v1/runs/"+l.id("a2")+"/cancel", `{"graceful":true}`)
		l.Cancel(l.id("a3"))
		l.kill()
		l.expect("a1 cancelled, a2 cancelled, a4 waiting")
		l.Send(l.childOf("a1"), "release", "null")
		requireResult(l.t, `"a1"`, l.Result(l.id("a4")))
	}}, {"a child in its parent's lane is an error", func(l *laneScene) {
		l.define(`if (input.run) return ctx.workflows.`+l.name+`({who: input.run.slice(1)}); return "inner"`,
			inLanes, `"lane_concurrency":1`)
		l.start("aa", "bc")
		l.kill()
		requireFailure(l.t, "DeadlockError", l.Result(l.id("aa")), "holds a slot that its child would need")
		requireResult(l.t, `"inner"`, l.Result(l.id("bc")))
	}}, {"a child takes the options of a start, and inherits a priority", func(l *laneScene) {
		l.PutWorkflow(l.name+"_child", script(`await ctx.sleep(input); return Date.now()`))
		l.define(`const child = ctx.workflows.` + l.name + `_child, now = Date.now();
			return Promise.all([child(0, {delay: 30, lane: "x"}), child(0, {start_at: new Date(now + 5000)}),
				child(99, {deadline: 10})].map((p) => p.then((at) => at - now, (e) => e.errorType)))`)
		l.post("a1", `"priority":2`)
		l.pass(6, 5)
		requireResult(l.t, `[30000,5000,"DeadlineExceededError"]`, l.Run(l.id("a1")))
		require.Contains(l.t, l.Timeline(l.childOf("a1")), "lane=x priority=2")
	}}})
}
