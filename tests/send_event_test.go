package tests

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

type unreadEvent struct {
	ID        string
	Type      string `json:"event_type"`
	Key       string
	RunID     string    `json:"run_id"`
	ExpiresAt time.Time `json:"expires_at"`
	Payload   json.RawMessage
}

// unreadEvents reads every page of a list.
func unreadEvents(c *harness.Client, query string) (all []unreadEvent) {
	for cursor := ""; ; {
		var page struct {
			Events []unreadEvent
			Next   string `json:"next_cursor"`
		}
		c.Get("/v1/events?" + query + cursor).Expect(http.StatusOK).Decode(&page)
		if all, cursor = append(all, page.Events...), "&cursor="+page.Next; page.Next == "" {
			return all
		}
	}
}

func TestAWorkflowSendsEvents(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	s.PutWorkflow("receiver", script(`return ctx.waitForEvent("hi", input ?? {})`))
	s.PutWorkflow("sender", script(`await ctx.sendEvent("hi", input); return "sent"`))

	s.StartRun("receiver", `{"key":7}`, `"run_id":"any"`)
	s.Execute("sender", `{"key":7,"payload":[1]}`)
	require.Equal(t, "[1]", string(s.Result("any").Result))
	for runID, errorType := range map[string]string{"any": "RunEndedError", "nobody": "UnknownRunError"} {
		run := s.Execute("sender", `{"runId":"`+runID+`"}`, `"run_id":"to-`+runID+`"`)
		require.Equal(t, errorType, run.Error.Type)
		require.Contains(t, s.Timeline(run.ID), "EventSendFailed  identity=@send:hi:0 error="+errorType)
	}
	s.StartRun("receiver", "null", `"run_id":"nobody"`)
	require.Equal(t, "completed", s.Retry("to-nobody").Status)
	require.Equal(t, "{}", string(s.Result("nobody").Result))

	for body, want := range map[string]string{
		// The addressee is made, or continued, by the step that sends.
		`const runId = await ctx.workflows.relay(null, { detach: true });
		await ctx.sendEvent("hi", { runId, payload: "x".repeat(300_000) });
		return ctx.waitForEvent("length")`: "300000",
		`if (input) return ctx.waitForEvent("own");
		await ctx.sendEvent("own", { runId: ctx.runId, payload: 2 });
		ctx.continueAsNew(true)`: "2",
		`try { ctx.sendEvent("hi", { ttl: "1h" }) } catch (error) { return error.name }`: `"TypeError"`,
	} {
		s.PutWorkflow("relay", script(`ctx.sendEvent("length", { payload: (await ctx.waitForEvent("hi")).length })`))
		s.PutWorkflow("w", script(body))
		require.Equal(t, want, string(s.Execute("w", "null").Result), body)
	}
	require.Empty(t, unreadEvents(s.Client, ""))
	awaitMetrics(t, s, `satay_events_sent_total 5`)
}

func TestOneStepSendsToThousandsOfRuns(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flags("--max-map-items=2000"))
	s.PutWorkflow("w", script(`const ids = Array.from({ length: 2000 }, (_, i) => i % 2 ? "nobody-" + i : ctx.runId);
		const sent = await Promise.allSettled(ids.map((runId, key) => ctx.sendEvent("e", { runId, key })));
		return sent.filter(({ status }) => status === "fulfilled").length`))
	require.Equal(t, "1000", string(s.Execute("w", "null").Result))
	require.Len(t, unreadEvents(s.Client, "limit=1000"), 1000)

	s.PutWorkflow("endless", script(`for (;;) await ctx.sendEvent("again", { ttl: 0 })`))
	require.Contains(t, s.Execute("endless", "null").Error.Message, "sent over 2000 events")
}

func TestARetrySendsNoEventTwiceAndAForkSaysThatItWould(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutTask("flaky", harness.NewHandler(t, harness.Fail("Down", "no"), harness.OK("1")).URL, `"retries":0`)
	s.PutWorkflow("w", script(`try { await tasks.flaky() }
		finally { await ctx.sendEvent("tried", { payload: Date.now() }) }`))
	source := s.Execute("w", "null")
	retry := s.Retry(source.ID)
	require.Equal(t, "completed", retry.Status)
	require.Len(t, unreadEvents(s.Client, ""), 1)
	require.Contains(t, s.Get("/v1/runs/"+retry.ID+"/tree").Body, `"kind":"send"`)
	require.Len(t, s.Compare(source.ID, retry.ID), 2)

	plan := s.Post("/v1/runs/"+retry.ID+"/fork", `{"dry_run":true,"fork_point_seq":1}`).Expect(http.StatusOK)
	require.Contains(t, plan.Body, `"identity":"@send:tried:0","task_name":"","same_key":false,"event_type":"tried"`)
	require.Len(t, unreadEvents(s.Client, ""), 1)
	s.Fork(retry.ID, `"fork_point_seq":1`)
	require.Len(t, unreadEvents(s.Client, ""), 2)
}

func TestAnEventGoesOnlyToWaitsThatBeginWithinItsTTL(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	s.PutWorkflow("w", script(`await ctx.sleep(input); const wait = () => ctx.waitForEvent("e", { timeout: 100 });
		return [await wait(), await wait()]`))
	for i, row := range []struct {
		sleep     int
		ttl, want string
	}{
		{9, "10", "[1,2]"}, {10, "10", "[null,null]"}, {0, "0", "[1,null]"}, {1, "0", "[null,null]"},
	} {
		for j, way := range []string{"to the run", "to any"} {
			id := s.StartRun("w", fmt.Sprint(row.sleep), fmt.Sprintf(`"run_id":"r%d%d"`, i, j)).ID
			s.Advance(0)
			to := map[string]string{"to the run": id}[way]
			s.Send(to, "e", "1", `"ttl":`+row.ttl)
			if row.ttl != "0" {
				s.Send(to, "e", "2", `"ttl":`+row.ttl)
			}
			for _, seconds := range []float64{float64(row.sleep), 100, 100} {
				s.Advance(seconds)
			}
			require.Equal(t, row.want, string(s.Result(id).Result), "%v %s", row, way)
		}
	}
	// One wait takes one event, and the second has nothing left that waits for it.
	s.PutWorkflow("twice", script(`for (const payload of [1, 2]) ctx.sendEvent("e", { payload, ttl: 0 })`))
	waiter := s.StartRun("w", "0").ID
	s.Advance(0)
	s.Execute("twice", "null")
	s.Advance(100)
	require.Equal(t, "[1,null]", string(s.Result(waiter).Result))

	late := s.StartRun("w", "20", `"event":{"event_type":"e","ttl":10}`)
	require.Equal(t, 10*time.Second, unreadEvents(s.Client, "")[0].ExpiresAt.Sub(late.CreatedAt))
	for range 3 {
		s.Advance(100)
	}
	require.Equal(t, "[null,null]", string(s.Result(late.ID).Result))
	awaitMetrics(t, s, `satay_events_expired_total 5`)
	s.Post("/v1/events", `{"event_type":"e","ttl":-1}`).Problem(http.StatusUnprocessableEntity)
}

func TestUnreadEventsAreListedRedactedAndDropped(t *testing.T) {
	t.Parallel()
	const password = "hunter2-hunter2"
	s := harness.Start(t)
	s.PutWorkflow("chain", script(`if (!input) ctx.continueAsNew(true); return ctx.waitForEvent("go")`))
	last := s.Run(s.StartRun("chain", "null", `"run_id":"first"`).ID).ContinuedAs
	s.Send("first", "a", harness.Quote(strings.Repeat("x", 10_000)))
	s.Send("", "a", `{"password":"`+password+`"}`, `"key":"k"`)
	s.Send("", "b", "3")

	all := unreadEvents(s.Client, "limit=1")
	require.Equal(t, []string{last, "", ""}, collect(all, func(e unreadEvent) string { return e.RunID }))
	require.Len(t, all[0].Payload, 10_002)
	require.NotContains(t, string(all[1].Payload), password)
	require.Equal(t, all[:1], unreadEvents(s.Client, "run_id=first"))
	require.Equal(t, all[:2], unreadEvents(s.Client, "event_type=a"))
	require.Equal(t, all[1:2], unreadEvents(s.Client, "key=k"))
	s.Get("/v1/events?cursor=x").Problem(http.StatusUnprocessableEntity)
	s.Get("/v1/events?run_id=nobody").Problem(http.StatusNotFound)
	s.Delete("/v1/events/" + all[1].ID).Expect(http.StatusNoContent)
	for _, id := range []string{all[1].ID, "x"} {
		require.Equal(t, "UnknownEventError", s.Delete("/v1/events/"+id).Problem(http.StatusNotFound).Code)
	}
	require.Len(t, unreadEvents(s.Client, ""), 2)

	// What the sender hides as an echo stays hidden in the inbox, and in the run that takes it.
	s.PutTask("login", harness.NewHandler(t, harness.Reply(400, `{"got":"`+password+`"}`)).URL, `"retries":0`)
	s.PutWorkflow("leaks", script(`const { body } = await tasks.login({ password: "`+password+`" })
			.catch((error) => error);
		for (const type of ["c", "go"]) await ctx.sendEvent(type, { payload: body });`))
	s.Execute("leaks", "null")
	s.Result(last)
	for _, path := range []string{"/v1/events", "/v1/runs/" + last, "/v1/runs/" + last + "/events"} {
		shown := s.Get(path).Body
		require.Contains(t, shown, `"got"`)
		require.NotContains(t, shown, password)
	}
}
