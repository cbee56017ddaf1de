package tests

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

const (
	feedCompleted = `{"status":"completed"}`
	feedFailed    = `{"status":"failed"}`
)

func stateOf(value string) string   { return `{"state":` + value + `}` }
func emittedOf(value string) string { return `{"type":"v","value":` + value + `}` }

// feedStory continues twice. Its second run fails twice, after the failed call's sibling has set a state and emitted.
const feedStory = `
	ctx.emit("v", input);
	if (input === 0) { ctx.setState("first"); await ctx.waitForEvent("go"); }
	if (input === 1) {
		const [outcome] = await Promise.allSettled([tasks.flaky(), ctx.waitForEvent("side").then(() => {
			ctx.setState("side");
			ctx.emit("v", "side");
		})]);
		if (outcome.reason) { ctx.setState("broken"); throw outcome.reason; }
		ctx.emit("v", 1);
	}
	return input < 2 ? ctx.continueAsNew(input + 1) : "a result that no feed shows";`

// followFeedStory acts on one node and reads from another, which may be the same.
func followFeedStory(t *testing.T, actor, reader *harness.Client) {
	h := harness.NewHandler(t, harness.Fail("Down", "one"), harness.Fail("Down", "two"), harness.OK("1"))
	actor.PutTask("flaky", h.URL, `"retries":0`)
	actor.PutWorkflow("story", script(feedStory))
	actor.StartRun("story", "0", `"run_id":"r"`)
	reader = reader.WithToken(actor.FeedToken("r"))
	feed := reader.Feed("r")
	var all []string
	expect := func(messages ...string) {
		t.Helper()
		require.Equal(t, messages, feed.Next(len(messages)))
		all = append(all, messages...)
	}

	expect(emittedOf("0"), stateOf(`"first"`))
	actor.Send("r", "go", "1")
	expect(emittedOf("1"))
	second := actor.Run("r").ContinuedAs
	actor.AwaitEvents(second, "TaskFailed", 1)
	actor.Send("r", "side", "1")
	expect(emittedOf(`"side"`), stateOf(`"broken"`), feedFailed)
	retry := actor.Retry(second, `"force":true`)
	require.Equal(t, "failed", retry.Status)
	for last := ""; last != feedFailed; { // Its state may be another while its call is under way.
		last = feed.Next(1)[0]
		require.NotContains(t, last, `"type"`)
		all = append(all, last)
	}
	actor.Retry(retry.ID, `"force":true`)
	rest := feed.Rest()
	require.Equal(t, []string{stateOf(`"side"`), emittedOf("1"), emittedOf("2"), feedCompleted}, rest[len(rest)-4:])
	all = append(all, rest...)
	require.Equal(t, 5, strings.Count(strings.Join(all, ""), `"type"`), all)

	require.Equal(t, all, reader.Feed("r").Rest(), "a late reader gets the same")
	for i, id := range feed.IDs[:len(all)-1] {
		require.Equal(t, all[i+1:], reader.Feed("r", "Last-Event-ID: "+id).Rest(), "after %s", id)
	}
	reader.Get("/v1/runs/r/feed?after=" + feed.IDs[len(all)-1]).Expect(http.StatusNoContent)
	reader.Get("/v1/runs/r/feed?after=x").Problem(http.StatusUnprocessableEntity)
	require.Equal(t, []string{stateOf(`"first"`), emittedOf("1")}, reader.Feed(second).Next(2))
}

func TestAFeedFollowsSuccessorsAndRetriesAndResumesAnywhere(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	followFeedStory(t, s.Client, s.Client)
}

func TestAFeedFollowsWhatAnotherNodeDoesAndHidesAnOutage(t *testing.T) {
	clusterTest(t)
	a, b, c := startPair(t)
	followFeedStory(t, a.Client, b.Client)

	token := a.FeedToken("r")
	c.links[1].Down()
	answer := b.WithToken("").Get("/v1/runs/r/feed?token=" + token).Expect(http.StatusOK)
	require.Equal(t, "text/event-stream", answer.Header.Get("Content-Type"))
	require.Equal(t, "retry: 1000\n\n", answer.Body)
}

func TestFeeds(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)

	t.Run("values keep their form, and are redacted", func(t *testing.T) {
		c := s.In(t)
		c.PutWorkflow("values", script(`
			for (const value of [null, "", "a\n\nb", { password: "p" }, [{ token: "t" }, "x".repeat(300000)]]) {
				ctx.emit("v", value);
			}
			ctx.setState({ api_key: "k" });`))
		require.Equal(t, []string{
			emittedOf("null"), emittedOf(`""`), emittedOf(`"a\n\nb"`), emittedOf(`{"password":"` + mask + `"}`),
			emittedOf(`[{"token":"` + mask + `"},"` + strings.Repeat("x", 300000) + `"]`),
			stateOf(`{"api_key":"` + mask + `"}`), feedCompleted,
		}, c.Feed(c.StartRun("values", "null").ID).Rest())
	})

	t.Run("a stalled reader holds up no other", func(t *testing.T) {
		c := s.In(t)
		c.PutWorkflow("bulk", script(`
			await ctx.waitForEvent("go");
			for (let i = 0; i < 24; i++) ctx.emit("v", "x".repeat(500000));`))
		id := c.StartRun("bulk", "null").ID
		stalled, reading := c.Feed(id), c.Feed(id)
		c.Send(id, "go", "1")
		require.Len(t, reading.Rest(), 25)
		require.Len(t, stalled.Rest(), 25)
	})

	t.Run("an open feed shows nothing of a later run with its id", func(t *testing.T) {
		c := s.In(t)
		c.PutWorkflow("idle", script(`for (let i = 0; i < input; i++) ctx.emit("v", i); await ctx.waitForEvent("go");`))
		c.StartRun("idle", "0", `"run_id":"again"`)
		feed := c.Feed("again")
		c.Cancel("again")
		require.Equal(t, []string{`{"status":"cancelled"}`}, feed.Next(1))
		c.Delete("/v1/runs/again").Expect(http.StatusOK, http.StatusNoContent)
		c.StartRun("idle", "20", `"run_id":"again"`)
		require.Empty(t, feed.Rest())
	})

	t.Run("a feed is counted until its client leaves", func(t *testing.T) {
		t.Run("open", func(t *testing.T) {
			s.In(t).Feed("again").Next(1)
			awaitMetrics(t, s, "satay_feeds_open 1")
		})
		awaitMetrics(t, s, "satay_feeds_open 0")
	})

	t.Run("the journal's stream filters by type", func(t *testing.T) {
		c := s.In(t)
		c.PutWorkflow("naps", script(`await ctx.sleep(0); await ctx.sleep(0);`))
		id := c.StartRun("naps", "null").ID
		path := "/v1/runs/" + id + "/events/stream?type=TimerFired&type=WorkflowCreated"
		body := c.Get(path).Expect(http.StatusOK).Body
		require.Equal(t, 3, strings.Count(body, "data:"), body)
		require.Equal(t, 2, strings.Count(body, `"type":"TimerFired"`), body)
		last := c.Events(id).Of("TimerFired")[1].Seq
		c.Get(path, fmt.Sprint("Last-Event-ID: ", last)).Expect(http.StatusNoContent)
		c.Get(path + "&type=Timer").Problem(http.StatusUnprocessableEntity)
	})

	t.Run("a call shows its heartbeat's progress", func(t *testing.T) {
		c := s.In(t)
		callback := "/v1/callbacks/" + awaitCallback(t, c, "job", `"retries":1`)
		progress := func() string {
			var call struct{ Progress json.RawMessage }
			c.Get("/v1/runs/job/tasks/long:0").Expect(http.StatusOK).Decode(&call)
			return string(call.Progress)
		}
		require.Equal(t, "null", progress())
		c.Post(callback+"/heartbeat", `{"progress":{"done":0.50,"password":"p"}}`).Expect(http.StatusOK)
		c.Post(callback+"/heartbeat", "").Expect(http.StatusOK)
		for _, size := range []int{17 << 10, 100 << 10} {
			c.Post(callback+"/heartbeat", `{"progress":`+sized(size)+`}`).Problem(http.StatusRequestEntityTooLarge)
		}
		require.Equal(t, `{"done":0.50,"password":"`+mask+`"}`, progress())
		c.Post(callback, `{"error":{"type":"Lost"},"attempt":1}`).Expect(http.StatusOK)
		require.Equal(t, "null", progress())
	})

	t.Run("a tree adds its descendants' usage", func(t *testing.T) {
		c := s.In(t)
		c.PutTask("model", harness.NewHandler(t, harness.OK("1", `Satay-Usage: {"model":"m","n":1}`)).URL)
		c.PutWorkflow("family", script(`
			await tasks.model();
			if (input === "child") return ctx.continueAsNew("successor");
			if (input !== "leaf") await ctx.workflows.family(input === "root" ? "child" : "leaf");`))
		run := c.Execute("family", `"root"`)
		require.Equal(t, "completed", run.Status, "%+v", run.Error)
		path := "/v1/runs/" + run.ID + "/tree"
		require.NotContains(t, c.Get(path).Expect(http.StatusOK).Body, "usage_children")
		body := c.Get(path + "?children=true").Expect(http.StatusOK).Body
		for _, total := range []string{
			`"usage":{"n":4},"usage_by_model":[{"model":"m","usage":{"n":4}}]`, `"usage_own":{"n":1}`,
			`"usage_children":{"n":3}`, `{"task_name":"model","usage":{"n":4}}`,
		} {
			require.Contains(t, body, total)
		}
	})
}
