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

// talkingRun is what a Run has for those who talk to it.
type talkingRun struct {
	harness.Run
	State      json.RawMessage
	WaitingFor json.RawMessage `json:"waiting_for"`
	Cancelling bool
	Reply      json.RawMessage
	ReplyError harness.Error `json:"reply_error"`
}

func readTalking(r *harness.Response) (run talkingRun) {
	r.Expect(http.StatusOK, http.StatusCreated).Decode(&run)
	return run
}

// ask sends an event under a key, and waits for its reply.
func ask(c *harness.Client, runID, eventType, payload, key string, members ...string) *harness.Response {
	return askFor(c, "30", runID, eventType, payload, key, members...)
}

func askFor(c *harness.Client, wait, runID, eventType, payload, key string, members ...string) *harness.Response {
	return c.Post(harness.EventsPath(runID)+"?wait="+wait, harness.EventBody(eventType, payload, members...),
		"Idempotency-Key: "+key)
}

func requireReply(t *testing.T, want string, r *harness.Response) {
	t.Helper()
	require.JSONEq(t, `{"reply":`+want+`}`, r.Expect(http.StatusOK).Body)
}

func errorOfReply(r *harness.Response) harness.Error {
	var answer struct{ Error harness.Error }
	r.Expect(http.StatusOK).Decode(&answer)
	return answer.Error
}

func TestTalkingToARun(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock(), harness.Flags("--max-value-size=65536", "--max-labels=2"))
	s.PutTask("fail", harness.NewHandler(t, harness.Fail("Down", "down")).URL, `"retries":0`)
	s.PutWorkflow("chat", script(`let total = input ?? 0;
		ctx.onEvent("add", (n) => { ctx.setState({ total: total += n }); ctx.setLabels({ total }); return total; });
		ctx.onEvent("echo", (value) => { ctx.setState(value); ctx.emit("echo", value); return value; });
		ctx.onEvent("throw", () => { throw Object.assign(new RangeError("no"), { limit: 3 }); });
		ctx.onEvent("map", () => new Map([[1, 2]]));
		ctx.onEvent("nap", () => ctx.sleep(60));
		ctx.onEvent("roll", () => ctx.continueAsNew(total));
		try {
			if (await ctx.waitForEvent("end", { key: "k" }) === "fail") await tasks.fail();
		} catch (error) {
			if (error.name === "CancelledError") await ctx.sleep(60, { shield: true });
			throw error;
		}`))
	get := func(runID string) talkingRun { return readTalking(s.Get("/v1/runs/" + runID)) }
	start := func(runID string) { s.StartRun("chat", "null", `"run_id":"`+runID+`"`, `"labels":{"user":"a"}`) }

	t.Run("replies, state and labels, through a chain", func(t *testing.T) {
		c := s.In(t)
		start("a")
		require.Equal(t, "null", string(get("a").State))
		require.Contains(t, string(get("a").WaitingFor), `{"event_type":"roll","key":null},{"event_type":"end","key":"k"}]`)
		requireReply(t, "2", ask(c, "a", "add", "2", "1"))
		requireReply(t, "5", ask(c, "a", "add", "3", "2"))
		require.Empty(t, c.Runs("label=total:2"))
		require.Len(t, c.Runs("label=total:5&label=user:a"), 1)
		thrown := ask(c, "a", "throw", "{}", "3")
		require.Equal(t, "RangeError", errorOfReply(thrown).Type)
		require.Contains(t, thrown.Body, `"data":{"limit":3}`)
		require.Equal(t, "TypeError", errorOfReply(ask(c, "a", "map", "{}", "4")).Type)

		requireReply(t, "null", ask(c, "a", "roll", "{}", "5"))
		next := get("a").ContinuedAs
		require.JSONEq(t, `{"total":5}`, string(get(next).State))
		require.Equal(t, map[string]string{"user": "a", "total": "5"}, get(next).Labels)
		requireReply(t, "6", ask(c, "a", "add", "1", "6"))
		requireReply(t, "null", ask(c, "a", "end", "{}", "7", `"key":"k"`))
		require.Equal(t, "[]", string(readTalking(c.Get("/v1/runs/a/result?wait=30")).WaitingFor))
		requireReply(t, "2", ask(c, "a", "add", "2", "1"))

		c.Delete("/v1/runs/a").Expect(http.StatusNoContent)
		require.Equal(t, "UnknownRunError", ask(c, next, "add", "2", "1").Problem(http.StatusNotFound).Code)
		requireReply(t, "6", ask(c, next, "add", "1", "6"))
	})

	t.Run("a caller is told what became of its event", func(t *testing.T) {
		c := s.In(t)
		for ending, want := range map[string]string{
			"return": "CancelledError", "fail": "Down", "cancel": "CancelledError", "graceful": "CancelledError",
		} {
			start(ending)
			askFor(c, "0.001", ending, "nap", "{}", "begun").Expect(http.StatusAccepted)
			askFor(c, "0.001", ending, "nap", "{}", "unread").Expect(http.StatusAccepted)
			c.AwaitEvents(ending, "TimerCreated", 1)
			switch ending {
			case "cancel":
				c.Cancel(ending)
			case "graceful":
				require.True(t, readTalking(c.Post("/v1/runs/graceful/cancel", `{"graceful":true}`)).Cancelling)
				require.True(t, get(ending).Cancelling)
				c.Advance(60)
			default:
				c.Send(ending, "end", harness.Quote(ending), `"key":"k"`)
			}
			require.Equal(t, want, errorOfReply(ask(c, ending, "nap", "{}", "begun")).Type, ending)
			require.Equal(t, "RunEndedError", ask(c, ending, "nap", "{}", "unread").Problem(http.StatusConflict).Code)
			require.False(t, get(ending).Cancelling)
		}

		// The retry gets the unread event. The answer that was given for the other one stands.
		retry := c.Post("/v1/runs/cancel/retry", "{}").Run()
		c.AwaitStatus(retry.ID, "waiting")
		c.Advance(60)
		c.AwaitEvents(retry.ID, "TimerCreated", 3)
		c.Advance(60)
		requireReply(t, "null", ask(c, "cancel", "nap", "{}", "unread"))
		require.Equal(t, "CancelledError", errorOfReply(ask(c, "cancel", "nap", "{}", "begun")).Type)

		dropped := func(key string, members ...string) {
			t.Helper()
			require.Equal(t, "EventDroppedError", ask(c, retry.ID, key, "{}", key, members...).Problem(409).Code)
		}
		dropped("at once", `"ttl":0`)
		askFor(c, "0", retry.ID, "late", "{}", "late", `"ttl":5`).Expect(http.StatusAccepted)
		askFor(c, "0", retry.ID, "gone", "{}", "gone").Expect(http.StatusAccepted)
		c.Advance(5)
		c.Delete("/v1/events/" + unreadEvents(c, "event_type=gone")[0].ID).Expect(http.StatusNoContent)
		dropped("late", `"ttl":5`)
		dropped("gone")
	})

	t.Run("values are masked, and may be large", func(t *testing.T) {
		c := s.In(t)
		start("v")
		large := harness.Quote(strings.Repeat("x", 20_000))
		requireReply(t, large, ask(c, "v", "echo", large, "1"))
		require.Equal(t, large, string(get("v").State))
		for _, r := range []*harness.Response{
			ask(c, "v", "echo", `{"password":"hunter2hunter2"}`, "2"), c.Get("/v1/runs/v"), c.Get("/v1/runs/v/events"),
		} {
			require.Contains(t, r.Body, `"password"`)
			require.NotContains(t, r.Body, "hunter2")
		}
	})

	t.Run("a fork has the state and labels of its cut", func(t *testing.T) {
		c := s.In(t)
		start("f")
		requireReply(t, "1", ask(c, "f", "add", "1", "1"))
		cut := len(c.Events("f"))
		requireReply(t, "2", ask(c, "f", "add", "1", "2"))
		c.Cancel("f")
		fork := c.StartFork("f", fmt.Sprintf(`"fork_point_seq":%d`, cut))
		require.JSONEq(t, `{"total":1}`, string(get(fork.ID).State))
		require.Equal(t, fork.ID, c.Runs("label=total:1")[0].ID)
		requireReply(t, "11", ask(c, fork.ID, "add", "10", "2"))
	})

	t.Run("limits and mistakes", func(t *testing.T) {
		c := s.In(t)
		const large = `"x".repeat(70_000)`
		for body, want := range map[string]string{
			`ctx.setState(` + large + `)`:  "the run's state is over the limit",
			`ctx.emit("a", ` + large + `)`: "the value of emit is over the limit",
			`ctx.onEvent("a", () => ` + large + `); ctx.sendEvent("a", { runId: ctx.runId }); await ctx.sleep(9)`: "" +
				"the reply of an event's handler is over the limit",
			`ctx.setLabels({ a: 1, b: 2 }); ctx.setLabels({ c: 3 })`:        "3 labels, over the limit of 2",
			`await ctx.workflows.chat(0, { labels: { a: 1, b: 2, c: 3 } })`: "3 labels, over the limit of 2",
			`ctx.setLabels({ a: {} })`:                                      "must be a string or an integer",
			`ctx.emit("")`:                                                  "must be a non-empty string",
			`ctx.onEvent("a", () => 1); ctx.onEvent("a", () => 2)`:          "already has a handler",
		} {
			c.PutWorkflow("w", script(body))
			require.Contains(t, c.Execute("w", "null").Error.Message, want, body)
		}
		c.PutWorkflow("w", script(`return ctx.workflows.chat(0, { detach: true, labels: { "of a": "parent" } })`))
		require.Equal(t, string(c.Execute("w", "null").Result), harness.Quote(c.Runs("label=of+a:parent")[0].ID))
	})
}

func TestOneStartFindsAConversationAndGetsItsReply(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flags("--write-redaction", "--allow-reveal"))
	gate := harness.NewGate()
	model := harness.NewHandler(t, gate.Then(harness.Echo))
	s.PutTask("model", model.URL)
	s.PutWorkflow("chat", script(`let said = 0;
		await new Promise((done) => ctx.onEvent("say", async (text) => {
			if (text === "throw") throw new Error("no");
			if (text === "bye") { done(); await tasks.model(); }
			const kept = { said: ++said, password: "hunter2hunter2" };
			ctx.setState(kept);
			ctx.emit("said", kept);
			return text === "all" ? kept : said;
		}))`), `"when_full":"join"`)
	say := func(wait, text string, members ...string) *harness.Response {
		members = append(members, `"event":`+harness.EventBody("say", harness.Quote(text)))
		return s.Post("/v1/runs?wait="+wait, harness.StartBody("chat", "null", members...))
	}
	first := readTalking(say("30", "hi", `"idempotency_key":"1"`).Expect(http.StatusCreated))
	second := readTalking(say("30", "all").Expect(http.StatusOK))
	require.Equal(t, "1", string(first.Reply))
	require.Equal(t, first.ID, second.ID)
	require.JSONEq(t, string(second.State), string(second.Reply))
	require.Equal(t, "no", readTalking(say("30", "throw")).ReplyError.Message)
	require.Equal(t, "1", string(readTalking(say("30", "hi", `"idempotency_key":"1"`)).Reply))
	require.NotContains(t, s.Get("/v1/runs/"+first.ID+"/events?reveal=true").Expect(http.StatusOK).Body, "hunter2")

	// These join a run that will complete without reading them, so they are made again.
	require.Nil(t, readTalking(say("0", "bye")).Reply)
	model.Await(1)
	answers := make(chan *harness.Response, 2)
	for n, members := range [][]string{{`"idempotency_key":"2"`}, nil} {
		go func() { answers <- say("30", "hi", members...) }()
		harness.Until(t, "the start has joined", func() bool { return len(unreadEvents(s.Client, "event_type=say")) > n })
	}
	gate.Open()
	one, other := readTalking(<-answers), readTalking(<-answers)
	require.ElementsMatch(t, []string{"1", "2"}, []string{string(one.Reply), string(other.Reply)})
	require.Equal(t, one.ID, other.ID)
	require.NotEqual(t, first.ID, one.ID)
}

func TestAnEchoIsMaskedInStateEmittedValuesLabelsAndReplies(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutTask("login", harness.NewHandler(t, harness.Reply(400, `{"got":"hunter2hunter2"}`)).URL, `"retries":0`)
	s.PutWorkflow("w", script(`if (input) return;
		const { got } = (await tasks.login({ password: "hunter2hunter2" }).catch((error) => error)).body;
		ctx.setState({ got }); ctx.emit("got", { got }); ctx.setLabels({ got });
		ctx.onEvent("reply", () => ({ got }));
		ctx.onEvent("throw", () => { throw Object.assign(new Error(got), { got }); });
		await ctx.waitForEvent("end");
		ctx.continueAsNew(true);`))
	s.StartRun("w", "null", `"run_id":"r"`)
	shown := []*harness.Response{ask(s.Client, "r", "reply", "{}", "1"), ask(s.Client, "r", "throw", "{}", "2")}
	s.Send("r", "end", "{}")
	for _, r := range append(shown, s.Get("/v1/runs/r/result?wait=30"), s.Get("/v1/runs/r"), s.Get("/v1/runs/r/events")) {
		require.Contains(t, r.Expect(http.StatusOK).Body, `"got"`)
		require.NotContains(t, r.Body, "hunter2")
	}
}
