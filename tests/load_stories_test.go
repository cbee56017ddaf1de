package tests

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// stories each take several requests, and check the answers as they come. Each is given a number of its own.
var stories = []func(c *caller, n int){
	queueInLanes, fillBatch, deliverToHook, failAndRetry, converse, steer,
	callBack, sitOutAnOutage, withdraw, runLate, settle, carryBulk,
	deliverSigned, findLaneBusy, letEventsExpire, forkTwice, patch, actInBulk, renewTokens,
}

func (l *load) defineStories() {
	l.node.PutTask("scarce", l.handler.URL, `"retries":0,"timeout":600,"lane_concurrency":1,"rate":1000,"breaker":{}`)
	l.node.PutTask("stubborn", l.handler.URL, `"retries":0,"timeout":600`)
	put := func(name, body string, settings ...string) { l.node.PutWorkflow(name, script(body), settings...) }
	put("queued", `return tasks.scarce(await tasks.scarce(input, { lane: "all" }), { lane: "all" });`,
		`"lane_concurrency":1`, `"concurrency":2`)
	put("batched", `await tasks.add(0); return input;`, `"batch":{"size":2,"period":0.02}`)
	// A run reads at most one delivery besides its own, so some that have joined it become runs after all.
	put("hooked", `
		const next = await ctx.waitForEvent("hook:door", { timeout: 0.02 });
		await tasks.add(0);
		return next ? [input.body.n, next.body.n] : [input.body.n];`, `"lane":"{body.customer}"`, `"when_full":"join"`)
	putHook(l.node, "door", "hooked", `"id":"{body.n}"`)
	put("mourner", `await tasks.add(0); return input.run_id;`, `"concurrency":1`)
	put("mended", `
		ctx.emit("v", await tasks.add(0));
		const result = await tasks.stubborn(input);
		ctx.emit("v", 2);
		return result;`, `"on_failure":"mourner"`)
	put("chat", `
		let sum = 0;
		ctx.onEvent("say", async ({ gain }) => {
			ctx.setState(gain);
			ctx.emit("v", (sum += await tasks.add(gain)));
			return sum;
		});
		await ctx.waitForEvent("bye");
		return input + sum;`)
}

// queueInLanes starts more runs than may begin at once. checkLimits judges what comes of it.
func queueInLanes(c *caller, n int) {
	var last string
	for _, lane := range []string{"a", "a", "b", "c"} {
		last = c.start("queued", n, strconv.Itoa(n+2), `"lane":"`+lane+`"`, fmt.Sprint(`"priority":`, 1+n%5))
		n = c.number()
	}
	c.pace(last)
}

func fillBatch(c *caller, n int) {
	var last string
	for range 3 {
		last = c.run(c.post("/v1/runs", harness.StartBody("batched", strconv.Itoa(n), keyOf(n)))).ID
		c.shared.Store(n, "batched")
		n = c.number()
	}
	c.pace(last)
}

func deliverToHook(c *caller, customer int) {
	provider, numbers := c.withToken(hookToken), []int{c.number(), c.number(), c.number()}
	deliver := func(n int) http.Header {
		return provider.post("/hooks/door", fmt.Sprintf(`{"n":%d,"customer":%d}`, n, customer)).Header
	}
	for _, n := range numbers {
		deliver(n)
		c.shared.Store(n, "hooked")
	}
	again := deliver(numbers[0])
	require.Equal(c, "repeated", again.Get("Satay-Delivery"))
	c.pace(again.Get("Satay-Run-Id"))
}

func failAndRetry(c *caller, n int) {
	id := c.start("mended", n, mustFail)
	defer c.expectFeed(id, emittedOf("1"), feedFailed, emittedOf("2"), feedCompleted)()
	require.Equal(c, "failed", c.result(id).Status, id)
	c.mended.Store(n, true)
	c.promised.Store(c.run(c.post("/v1/runs/"+id+"/retry", "")).ID, strconv.Itoa(n+1))
}

// converse asks once with its start, and once as a browser does.
func converse(c *caller, n int) {
	start := harness.StartBody("chat", strconv.Itoa(n), keyOf(n), `"event":`+harness.EventBody("say", gift(n, 1)))
	run := c.run(c.until(func(r *harness.Response) bool { return c.run(r).Reply != nil },
		http.MethodPost, "/v1/runs?wait=10", start))
	c.promised.Store(run.ID, strconv.Itoa(n+5))
	require.Equal(c, "2", string(run.Reply), run.ID)

	var made struct{ Token string }
	require.NoError(c, json.Unmarshal([]byte(c.post("/v1/runs/"+run.ID+"/tokens", `{"events":["say"]}`).Body), &made))
	browser := c.withToken(made.Token)
	defer browser.expectFeed(run.ID, stateOf("1"), emittedOf("2"), stateOf("2"), emittedOf("5"), feedCompleted)()
	answer := browser.until(isOK, http.MethodPost, harness.EventsPath(run.ID)+"?wait=10",
		harness.EventBody("say", gift(n, 2)), eventKey(n, 2))
	require.JSONEq(c, `{"reply":5}`, answer.Body, run.ID)
	c.send(run.ID, "bye", n, 3)
	require.Equal(c, "2", string(c.result(run.ID).State), run.ID)
}

// expectFeed reads a feed beside the story, and goes on after the last id whenever the service has closed it.
func (c *caller) expectFeed(runID string, want ...string) (await func()) {
	var reading sync.WaitGroup
	reading.Go(func() {
		var got, after []string
		for len(got) == 0 || got[len(got)-1] != feedCompleted {
			hasData := func(r *harness.Response) bool { return strings.Contains(r.Body, "\ndata: ") }
			for line := range strings.Lines(c.until(hasData, http.MethodGet, "/v1/runs/"+runID+"/feed", "", after...).Body) {
				switch field, value, _ := strings.Cut(strings.TrimSpace(line), ": "); field {
				case "id":
					after = []string{"Last-Event-ID: " + value}
				case "data":
					got = append(got, value)
				}
			}
		}
		require.Equal(c, want, got, "the feed of %s", runID)
	})
	return reading.Wait
}

// steer pauses a run, deploys other code, moves the run to that and resumes it. Each caller has a project of its own.
func steer(c *caller, n int) {
	const begins = `const sum = await tasks.add(await tasks.add(input)); await ctx.waitForEvent("go");`
	name, child := fmt.Sprint("steered", c.id), fmt.Sprint("bonus", c.id)
	deploy := func(workflows ...string) {
		c.post("/v1/deployments", harness.Object(`"project":"`+name+`"`, `"prune":true`,
			`"workflows":`+harness.Object(workflows...)))
	}
	deploy(`"` + name + `":` + source(begins+`return sum;`))
	id := c.start(name, n, strconv.Itoa(2*n+3))
	path := "/v1/runs/" + id
	c.post(path+"/pause", "")
	isPaused := func(r *harness.Response) bool { return c.run(r).Status == "paused" }
	paused := c.run(c.until(isPaused, http.MethodGet, path, ""))
	c.send(id, "go", n, 1)
	deploy(`"`+name+`":`+source(begins+`return ctx.workflows.`+child+`(sum);`),
		`"`+child+`":`+source(fmt.Sprintf(`return tasks.add(input + %d);`, n)))
	upgraded := c.run(c.post(path+"/upgrade", ""))
	require.NotEqual(c, paused.CodeVersion, upgraded.CodeVersion, id)
	require.Equal(c, "paused", upgraded.Status, id)
	c.post(path+"/resume", "")
	c.result(id) // The next deploy would delete the child's workflow.
}
