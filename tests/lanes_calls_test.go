package tests

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

type shownQueue struct {
	Kind, Name, Breaker string
	Backlog, Active     int
	OpenLanes           int     `json:"open_lanes"`
	OldestAge           float64 `json:"oldest_age"`
	Lanes               []struct {
		Lane      string
		Backlog   int
		QueuedFor harness.QueuedFor `json:"queued_for"`
	}
}

// queue gives the scene's queue of a kind.
func (l *laneScene) queue(kind string) shownQueue {
	var list struct{ Queues []shownQueue }
	l.Get("/v1/queues").Decode(&list)
	i := slices.IndexFunc(list.Queues, func(q shownQueue) bool { return q.Name == l.name && q.Kind == kind })
	require.NotEqual(l.t, -1, i, "%+v", list)
	return list.Queues[i]
}

func (l *laneScene) awaitMetric(line string) {
	harness.Until(l.t, "the metrics have "+line, func() bool {
		return strings.Contains(l.Get("/metrics").Body, line+"\n")
	})
}

// answerInTurn answers so many of a handler's requests by callback, one after another.
func (l *laneScene) answerInTurn(h *harness.Handler, n int) {
	for i := range n {
		l.Post(callbackPath(h.Await(i + 1)[i]), `{"result":null}`).Expect(http.StatusOK)
	}
}

// failsWhile answers 503 to the requests of which down says so.
func failsWhile(down func(body string) bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); down(string(body)) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}
}

// throughOutage has a handler down for an hour while runs call it, each in the lane that laneOf gives.
func throughOutage(laneOf func(i int) string) func(l *laneScene) {
	return func(l *laneScene) {
		var up atomic.Bool
		h := l.task(failsWhile(func(string) bool { return !up.Load() }), inLanes, `"retries":2`, `"breaker":{"cooldown":300}`)
		l.PutSteps(l.name, l.name)
		runs := harness.Setting(l.t, "SATAY_TEST_HELD_RUNS", 100)
		concurrently(l.t, runs, func(i int) error {
			return l.TryInto(nil, http.MethodPost, "/v1/runs", harness.StartBody(l.name, `{"who":"`+laneOf(i)+`"}`))
		})
		l.pass(1, 1)
		before, q := h.Count(), l.queue("task")
		require.True(l.t, q.Breaker == "open" || q.OpenLanes == 1, "%+v", q)
		require.Equal(l.t, runs, q.Backlog)
		require.Equal(l.t, "breaker", q.Lanes[0].QueuedFor.Limit)
		l.pass(6, 300)
		l.kill()
		l.pass(6, 300)
		require.Equal(l.t, 12, h.Count()-before, "one probe each cooldown")

		up.Store(true)
		l.pass(1, 300)
		require.Len(l.t, l.Runs("status=completed&workflow="+l.name), runs)
	}
}

func TestLanesLimitCalls(t *testing.T) {
	playLanes(t, []laneScenario{{"lanes take turns at a task's concurrency", func(l *laneScene) {
		h := l.task(accept, callbackMode, inLanes, `"concurrency":1`, `"timeout":600`)
		l.define(`await Promise.all(Array.from({length: input.who === "a" ? 100 : 1}, () => ` +
			l.call("{who: input.who}") + `))`)
		l.start("a1", "b1")
		l.pass(1, 10)
		l.kill()
		q := l.queue("task")
		require.Equal(l.t, "100 1 10 [a 99 concurrency b 1 concurrency]", fmt.Sprint(q.Backlog, q.Active, q.OldestAge,
			[]any{q.Lanes[0].Lane, q.Lanes[0].Backlog, q.Lanes[0].QueuedFor.Limit, q.Lanes[1].Lane, q.Lanes[1].Backlog,
				q.Lanes[1].QueuedFor.Limit}))
		require.Contains(l.t, l.Get("/v1/runs/"+l.id("b1")+"/tasks/"+l.name+":0").Body,
			`"lane":"b","ordinal":0,"output":null,"progress":null,"queued_for":{"limit":"concurrency"`)
		l.answerInTurn(h, 3)
		require.Contains(l.t, bodiesOf(h)[1:3], `{"who":"b"}`)
		l.Cancel(l.id("a1"))
	}}, {"a low priority goes within twenty turns", func(l *laneScene) {
		h := l.task(accept, callbackMode, `"concurrency":1`, `"timeout":600`)
		l.define(`await Promise.all(Array.from({length: input.who === "u" ? 40 : 1}, () => ` + l.call("input.who") + `))`)
		l.start("h")
		h.Await(1)
		l.post("low", `"priority":5`)
		l.post("urgent", `"priority":1`)
		l.kill()
		l.answerInTurn(h, 21)
		require.Equal(l.t, "h"+strings.Repeat("u", 19)+"l", strings.Join(bodiesOf(h)[:21], ""))
		l.Cancel(l.id("urgent"))
	}}, {"each lane has its own concurrency and rate", func(l *laneScene) {
		h := l.task(accept, callbackMode, `"lane_concurrency":2`, `"lane_rate":1`, `"timeout":600`)
		l.define(`await Promise.all([..."aaab"].map((lane) => ` + l.call("lane, {lane}") + `))`)
		l.start("x")
		for _, want := range []string{"ab", "aab", "aab"} {
			l.rest()
			require.Equal(l.t, want, strings.Join(slices.Sorted(slices.Values(bodiesOf(h))), ""))
			l.pass(1, 1)
		}
		l.answerInTurn(h, 4)
		l.expect("x completed")
	}}, {"a new limit counts the requests that are open", func(l *laneScene) {
		answer := make(chan struct{})
		h := l.task(func(http.ResponseWriter, *http.Request) { <-answer }, inLanes)
		release := sync.OnceFunc(func() { close(answer) })
		defer release()
		l.PutSteps(l.name, l.name)
		l.start("a1")
		h.Await(1)
		l.Put("/v1/tasks/"+l.name, harness.Object(`"url":"`+h.URL+`"`, inLanes, `"lane_concurrency":1`)).Expect(http.StatusOK)
		l.start("a2")
		harness.Until(l.t, "the second call is queued", func() bool {
			return strings.Contains(l.Get("/v1/runs/"+l.id("a2")+"/tasks/"+l.name+":0").Body, `"limit":"lane_concurrency"`)
		})
		release()
		l.expect("a1 completed, a2 completed")
	}}, {"one run can use all of a rate", func(l *laneScene) {
		h := l.task(harness.Echo, `"rate":2`)
		l.PutWorkflow(l.name, fanOut(l.name))
		run := l.StartRun(l.name, numbers(21))
		l.pass(20, 0.5)
		require.Equal(l.t, 21, h.Count())
		require.Equal(l.t, "10s", l.Run(run.ID).FinishedAt.Sub(run.CreatedAt).String())
	}}, {"a call whose lane cannot be found is not sent", func(l *laneScene) {
		h := l.task(harness.Echo, `"lane":"{customer.id}"`, `"retries":3`)
		l.define(`return ` + l.call("{}") + `.catch((e) => e.errorType + " " + e.message)`)
		require.Regexp(l.t, "ValidationError .*customer.id is missing", string(l.Execute(l.name, "1").Result))
		require.Zero(l.t, h.Count())
	}}, {"an outage in one lane", throughOutage(func(int) string { return "a" })},
		{"an outage in every lane", throughOutage(func(i int) string { return fmt.Sprint(i) })},
		{"one lane's outage holds no other, and ends at max_hold", func(l *laneScene) {
			h := l.task(failsWhile(func(body string) bool { return strings.Contains(body, `"a"`) }), inLanes,
				`"breaker":{"failures":1,"cooldown":100,"max_hold":250}`)
			l.PutSteps(l.name, l.name)
			l.start("a1")
			l.rest()
			l.start("b1")
			l.pass(2, 100)
			l.pass(1, 49)
			l.expect("a1 running, b1 completed")
			l.awaitMetric(`satay_breaker_open_lanes{task="` + l.name + `"} 1`)
			l.pass(1, 1)
			requireFailure(l.t, "HTTPError", l.Run(l.id("a1")), "503")
			require.Equal(l.t, 3+1, h.Count())
		}}, {"a probe waits for Retry-After", func(l *laneScene) {
			h := l.task(harness.Reply(http.StatusTooManyRequests, "", "Retry-After: 500"), `"breaker":{"failures":1}`)
			l.PutSteps(l.name, l.name)
			l.start("a1")
			l.pass(1, 499)
			require.Equal(l.t, 1, h.Count())
			l.pass(1, 1)
			require.Equal(l.t, 2, h.Count())
			l.Cancel(l.id("a1"))
		}}, {"one bad input spends its retries", func(l *laneScene) {
			h := l.task(failsWhile(func(body string) bool { return body == `"bad"` }), `"retries":8`, `"breaker":{}`,
				`"backoff":{"base":1,"cap":1}`)
			l.define(`if (input.who === "b") return ` + l.call(`"bad"`) + `;
				for (let i = 0; i < 4; i++) { await ` + l.call("i") + `; await ctx.sleep(5) }`)
			l.start("b")
			l.rest() // Only a success that comes after its first failure shows that the input is at fault.
			l.start("g")
			l.pass(6, 1)
			l.kill()
			l.pass(16, 1)
			l.expect("b failed, g completed")
			require.Equal(l.t, 9+4, h.Count())
		}}, {"retry_for stands in for retries", func(l *laneScene) {
			h := l.task(harness.Fail("Down", "no"), `"retry_for":600`, `"retries":1`)
			l.PutSteps(l.name, l.name)
			l.start("a1")
			l.pass(9, 60)
			l.pass(1, 59)
			l.kill()
			l.expect("a1 running")
			l.pass(1, 1)
			requireFailure(l.t, "Down", l.Run(l.id("a1")))
			require.Greater(l.t, h.Count(), 10)
		}}, {"queued runs are shown, but not by lane in the metrics", func(l *laneScene) {
			l.define(holding, inLanes, `"lane_concurrency":1`)
			l.start("a1", "a2", "b1", "b2", "b3")
			l.pass(1, 7)
			q := l.queue("workflow")
			require.Equal(l.t, []any{3, 2, 7.0, "b", 2},
				[]any{q.Backlog, q.Active, q.OldestAge, q.Lanes[0].Lane, q.Lanes[0].Backlog})
			l.awaitMetric(`satay_queued_runs{workflow="` + l.name + `"} 3`)
			l.awaitMetric(`satay_run_queue_delay_seconds{workflow="` + l.name + `"} 7`)
			require.NotContains(l.t, l.Get("/metrics").Body, "lane=")
		}}})
}
