package tests

import (
	"database/sql"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// laneScene is one scenario's use of a service on the manual clock, which other scenarios have used before it.
type laneScene struct {
	*harness.Client
	t *testing.T
	// name is that of its workflow and its task, and begins the ids of its runs.
	name  string
	nodes []*harness.Server
	kills *int
	db    *sql.DB
}

type laneScenario struct {
	name string
	play func(l *laneScene)
}

// playLanes plays scenarios on one node, and on two PostgreSQL nodes.
func playLanes(t *testing.T, scenarios []laneScenario) {
	t.Parallel()
	play := func(t *testing.T, shared laneScene) {
		for i, scenario := range scenarios {
			t.Run(scenario.name, func(t *testing.T) {
				l := shared
				l.Client, l.t, l.name = l.In(t), t, fmt.Sprint("s", i)
				scenario.play(&l)
			})
		}
	}
	t.Run("one node", func(t *testing.T) {
		t.Parallel()
		play(t, *newLaneScene(t))
	})
	t.Run("two nodes", func(t *testing.T) {
		clusterTest(t)
		a, b, c := startPair(t, harness.ManualClock(), harness.Lease(4*shortLease))
		db, err := sql.Open("pgx", c.url)
		require.NoError(t, err)
		defer db.Close()
		play(t, laneScene{Client: c.Client, nodes: []*harness.Server{a, b}, kills: new(0), db: db})
	})
}

// newLaneScene starts one node, which keeps runs for 30 days.
func newLaneScene(t *testing.T) *laneScene {
	s := startRetaining(t)
	return &laneScene{Client: s.Client, t: t, name: "w", nodes: []*harness.Server{s.Server}, kills: new(0), db: s.db}
}

// rest waits until nothing happens any more without the clock. The API tells that only of one run at a time.
func (l *laneScene) rest() {
	l.t.Helper()
	look := func() (events, inFlight int) {
		require.NoError(l.t, l.db.QueryRow(`SELECT coalesce(sum(last_seq), 0), coalesce(sum(in_flight), 0) FROM runs`).
			Scan(&events, &inFlight))
		return events, inFlight
	}
	harness.Until(l.t, "the service is at rest", func() bool {
		before, _ := look()
		l.Advance(0)
		after, inFlight := look()
		return after == before && inFlight == 0
	})
}

// pass moves the clock so many times by so many seconds, with a rest before and after each.
func (l *laneScene) pass(times int, seconds float64) {
	l.t.Helper()
	for l.rest(); times > 0; times-- {
		l.Advance(seconds)
		l.rest()
	}
}

// kill kills and restarts one node. It first lets the service rest, so that runs seldom have to wait for its lease.
func (l *laneScene) kill() {
	l.rest()
	*l.kills++
	l.nodes[*l.kills%len(l.nodes)].Restart()
}

// holding is a workflow that keeps its slot until it is released, and then returns its input.
const holding = `await ctx.waitForEvent("release"); return input`

const inLanes = `"lane":"{who}"`

func (l *laneScene) define(body string, settings ...string) {
	l.PutWorkflow(l.name, script(body), settings...)
}

func (l *laneScene) id(run string) string { return l.name + "-" + run }

func (l *laneScene) body(run string, members ...string) harness.Raw {
	input := fmt.Sprintf(`{"who":%q,"run":%q}`, run[:1], run)
	return harness.StartBody(l.name, input, append(members, `"run_id":"`+l.id(run)+`"`)...)
}

// post starts a run such as "a1", whose first letter is its input's "who".
func (l *laneScene) post(run string, members ...string) *harness.Response {
	return l.Post("/v1/runs", l.body(run, members...))
}

func (l *laneScene) start(runs ...string) {
	for _, run := range runs {
		l.post(run).Expect(http.StatusCreated)
	}
}

func (l *laneScene) release(run string) { l.Send(l.id(run), "release", "null") }

// expect requires the statuses of runs, written as "a1 waiting, a2 queued", once the service is at rest.
func (l *laneScene) expect(statuses string) {
	l.t.Helper()
	l.rest()
	got := collect(strings.Split(statuses, ", "), func(want string) string {
		run, _, _ := strings.Cut(want, " ")
		return run + " " + l.Run(l.id(run)).Status
	})
	require.Equal(l.t, statuses, strings.Join(got, ", "))
}

func (l *laneScene) queuedFor(run string) string { return l.Run(l.id(run)).QueuedFor.Limit }

// task defines the scene's task, and gives its handler.
func (l *laneScene) task(reply http.HandlerFunc, members ...string) *harness.Handler {
	h := harness.NewHandler(l.t, reply)
	l.PutTask(l.name, h.URL, members...)
	return h
}

// call is code that calls the scene's task.
func (l *laneScene) call(arguments string) string { return "tasks." + l.name + "(" + arguments + ")" }

func bodiesOf(h *harness.Handler) []string {
	return collect(h.Requests(), func(r harness.Request) string { return strings.Trim(r.Body, `"`) })
}

func numbered(prefix string, from, to int) (names []string) {
	for n := from; n <= to; n++ {
		names = append(names, fmt.Sprint(prefix, n))
	}
	return names
}

func TestLanesLimitRuns(t *testing.T) {
	playLanes(t, []laneScenario{{"a full lane holds up no other, and keeps its order", func(l *laneScene) {
		h := l.task(harness.Echo)
		l.define(`if (input.run === "a1") await ctx.waitForEvent("release"); await `+l.call("input.run"),
			inLanes, `"lane_concurrency":1`)
		as := numbered("a", 1, 200)
		l.start(as...)
		l.kill()
		l.start("b1")
		l.expect("a1 waiting, a2 queued, a200 queued, b1 completed")
		require.Equal(l.t, "lane_concurrency", l.queuedFor("a2"))
		require.Len(l.t, l.Runs("lane=a&status=queued&workflow="+l.name), 199)
		require.Equal(l.t, "b", l.Run(l.id("b1")).Lane)

		l.release("a1")
		l.expect("a200 completed")
		require.Equal(l.t, append([]string{"b1"}, as...), bodiesOf(h))
	}}, {"queued runs begin by priority, and the oldest is not starved", func(l *laneScene) {
		h := l.task(harness.Echo)
		l.define(`if (input.run === "h") await ctx.waitForEvent("release"); await `+l.call("input.run"), `"concurrency":1`)
		l.start("h")
		l.post("low", `"priority":5`)
		l.post("middle")
		urgent := numbered("u", 1, 25)
		for _, run := range urgent {
			l.post(run, `"priority":1`)
		}
		require.Equal(l.t, "concurrency", l.queuedFor("u1"))
		l.kill()
		l.release("h")
		l.rest()
		require.Equal(l.t, slices.Concat([]string{"h"}, urgent[:19], []string{"low"}, urgent[19:], []string{"middle"}),
			bodiesOf(h))
	}}, {"rates", func(l *laneScene) {
		l.define(`return 1`, inLanes, `"rate":1`, `"lane_rate":0.1`)
		l.start("a1", "a2", "b1", "c1")
		l.expect("a1 completed, a2 queued, b1 queued, c1 queued")
		require.Equal(l.t, []string{"lane_rate", "rate"}, []string{l.queuedFor("a2"), l.queuedFor("b1")})
		l.pass(1, 1)
		l.kill()
		l.expect("a2 queued, b1 completed, c1 queued")
		l.pass(1, 8)
		l.expect("a2 queued, c1 completed")
		l.pass(1, 1)
		l.expect("a2 completed")
	}}, {"a delayed run takes no slot until it is due", func(l *laneScene) {
		l.define(holding, `"concurrency":1`)
		later := l.post("a1", `"delay":60`).Run()
		require.Equal(l.t, harness.QueuedFor{Limit: "start_at", Until: later.CreatedAt.Add(60e9)}, later.QueuedFor)
		l.post("a2", `"start_at":"2020-01-01T00:00:00+08:00"`)
		l.pass(1, 60)
		l.expect("a1 queued, a2 waiting")
		l.release("a2")
		l.expect("a1 waiting, a2 completed")
	}}, {"settle passes a delay, and stops at a run that waits for a slot", func(l *laneScene) {
		l.define(holding, `"concurrency":1`)
		l.post("a1", `"delay":600`)
		require.Equal(l.t, "waiting", l.Settle(l.id("a1")).Status)
		l.startParent("a2")
		require.Equal(l.t, "running", l.Settle(l.id("a2")).Status)
		require.Equal(l.t, "queued", l.Settle(l.childOf("a2")).Status)
	}}, {"a chain is one run", func(l *laneScene) {
		l.define(`await ctx.waitForEvent("release"); if (input.who) return ctx.continueAsNew({})`,
			inLanes, `"lane_concurrency":1`)
		l.start("a1", "a2")
		l.release("a1")
		l.expect("a1 completed, a2 queued")
		require.Equal(l.t, "a", l.Run(l.Run(l.id("a1")).ContinuedAs).Lane)
		l.kill()
		l.release("a1")
		l.expect("a2 waiting")
	}}, {"a cancel frees a slot or a place in the queue", func(l *laneScene) {
		l.define(holding, inLanes, `"lane_concurrency":1`)
		l.start("a1", "a2", "a3", "a4")
		l.Delete("/v1/runs/" + l.id("a2")).Problem(http.StatusConflict)
		l.Cancel(l.id("a2"))
		l.Post("/v1/runs/"+l.id("a3")+"/cancel", `{"graceful":true}`).Expect(http.StatusOK)
		l.expect("a1 waiting, a2 cancelled, a3 cancelled, a4 queued")
		require.Equal(l.t, []string{"WorkflowCreated", "WorkflowCancelled"}, l.Events(l.id("a3")).Types())
		l.Cancel(l.id("a1"))
		l.expect("a4 waiting")
	}}, {"a retry or a fork queues", func(l *laneScene) {
		l.define(holding, inLanes, `"lane_concurrency":1`)
		l.start("a1", "a2", "a3")
		l.Cancel(l.id("a1"))
		l.Cancel(l.id("a3"))
		l.expect("a2 waiting")
		var again []string
		for _, path := range []string{"a1/retry", "a3/retry", "a1/fork"} {
			run := l.Post("/v1/runs/"+l.id(path), "{}").Expect(http.StatusCreated).Run()
			require.Equal(l.t, "queued a", run.Status+" "+run.Lane, path)
			again = append(again, run.ID)
			l.Send(run.ID, "release", "null")
		}
		l.kill()
		l.release("a2")
		for i, run := range []string{"a1", "a3", "a1"} {
			requireResult(l.t, `{"who":"a","run":"`+run+`"}`, l.Result(again[i]))
		}
	}}, {"a change of the settings applies to runs that are queued", func(l *laneScene) {
		l.define(holding, inLanes, `"lane_concurrency":1`)
		l.start("a1", "a2", "a3", "a4", "a5")
		l.define(holding, inLanes, `"lane_concurrency":3`)
		l.expect("a3 waiting, a4 queued")
		l.define(holding, inLanes, `"lane_concurrency":2`)
		l.release("a1")
		l.expect("a1 completed, a4 queued")
		l.Put("/v1/workflows/"+l.name, script(`return "new"`), "Content-Type: text/javascript").Expect(http.StatusOK)
		l.release("a2")
		l.expect("a4 waiting, a5 queued")
		l.Delete("/v1/workflows/" + l.name).Expect(http.StatusNoContent)
		l.expect("a5 waiting")
	}}, {"a deadline has a chain clean up and fail", func(l *laneScene) {
		h := l.task(harness.Echo)
		l.define(`try { await ctx.sleep(40) } catch (e) { await `+l.call(`"undo", {shield: true}`)+`; throw e }
			return ctx.continueAsNew(input)`, `"deadline":100`, `"concurrency":1`)
		l.start("a1")
		l.post("a2", `"deadline":50`)
		l.pass(9, 10)
		l.pass(1, 9)
		l.kill()
		requireFailure(l.t, "DeadlineExceededError", l.Run(l.id("a2")))
		require.Zero(l.t, h.Count())
		l.pass(1, 1)
		requireFailure(l.t, "DeadlineExceededError", l.Result(l.id("a1")))
		require.Equal(l.t, []string{"undo"}, bodiesOf(h))
	}}, {"a cron's runs queue", func(l *laneScene) {
		l.define(holding, `"concurrency":1`)
		l.start("a1")
		putCron(l.Client, l.name, "* * * * *")
		l.pass(1, 180)
		l.Delete("/v1/crons/" + l.name)
		runs := l.Runs("label=cron:" + l.name)
		require.Len(l.t, runs, 1, "a queued run is live, so later instants are skipped")
		require.Equal(l.t, "queued", runs[0].Status)
		l.release("a1")
		l.AwaitStatus(runs[0].ID, "waiting")
	}}})
}

func TestRetentionKeepsAQueuedRunAndForgetsTheKeysOfStartsThatJoined(t *testing.T) {
	t.Parallel()
	l := newLaneScene(t)
	l.define(`return input.run`, `"when_full":"join"`)
	l.post("a1", `"delay":8640000`)
	l.post("a2").Expect(http.StatusOK)
	l.pass(1, 8640000-1)
	l.expect("a1 queued")
	l.pass(2, 31*86400)
	l.Get("/v1/runs/w-a1").Expect(http.StatusNotFound)
	l.start("a2")
	requireResult(t, `"a2"`, l.Result("w-a2"))
}

func TestLaneSettingsThatCannotWorkAreRefusedWithTheCause(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	const source, url = `"source":"export default () => 1"`, `"url":"http://127.0.0.1:9/"`
	for settings, cause := range map[string]string{
		`"lane":"customer.id"`:    "names no member",
		`"lane":"{customer.id"`:   "not one of a pair",
		`"lane":"{{customer}}"`:   "not one of a pair",
		`"lane":"${customer.id}"`: "a $ before",
		`"lane":"{ a }"`:          "no spaces",
		`"lane":"{items[0]}"`:     "items.0.sku",
		`"lane":"{api_token}"`:    "redaction hides",
		`"lane_concurrency":0`:    "lane_concurrency",
	} {
		for path, definition := range map[string]string{"/v1/workflows/w": source, "/v1/tasks/t": url} {
			require.Contains(t, s.Put(path, harness.Object(definition, settings)).Problem(422).Detail, cause, settings)
		}
	}
	for settings, cause := range map[string]string{
		`"debounce":{"period":1},"batch":{"size":2,"period":1}`: "only one of the two",
		`"debounce":{"period":1},"when_full":"join"`:            "when_full cannot be",
		`"debounce":{"period":9,"max_wait":5}`:                  "less than debounce.period",
		`"batch":{"size":2,"period":9},"deadline":5`:            "deadline counts",
		`"batch":{"size":2}`:                                    "period",
	} {
		require.Contains(t, s.Put("/v1/workflows/w", harness.Object(source, settings)).Problem(422).Detail, cause)
	}
	require.Contains(t, s.Put("/v1/tasks/t", harness.Object(url, `"breaker":{"max_hold":1}`)).Problem(422).Detail,
		"less than breaker.cooldown")
	s.Get("/v1/workflows/w").Expect(http.StatusNotFound)

	plain := s.PutWorkflow("w", script("return 1"))
	set := s.PutWorkflow("w", script("return 1"), `"lane":"{customer.id}"`, `"debounce":{"period":1}`)
	require.Equal(t, plain.CodeVersion, set.CodeVersion)
	shown := s.Get("/v1/workflows/w").Body
	require.Equal(t, shown, s.Put("/v1/workflows/w", shown).Body, "what GET shows can be put back")
	for members, cause := range map[string]string{
		`"input":{"customer":{}}`:                     "customer.id is missing",
		`"lane":7,"delay":1`:                          "takes no start_at or delay",
		`"lane":"a\u0000"`:                            "lane",
		`"delay":1,"start_at":"2030-01-01T00:00:00Z"`: "not both",
		`"lane":7,"event":{"payload":1}`:              "event_type",
	} {
		require.Contains(t, s.Post("/v1/runs", harness.Object(`"workflow":"w"`, members)).Problem(422).Detail, cause)
	}
	s.PutWorkflow("w", script("return 1"), `"lane":"{email}"`)
	s.Restart(harness.Flags("--write-redaction", "--redact-patterns", "email"))
	require.Contains(t, s.Post("/v1/runs", harness.StartBody("w", `{"email":"a@example.com"}`)).Problem(422).Detail,
		"redaction has replaced that member")
	require.Empty(t, s.Runs(""))
}
