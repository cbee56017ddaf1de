package tests

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestAnEventWakesItsRunAfterARestart(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	id := park(s.Client, "flow", `return ctx.waitForEvent("paid", { key: "order 7" });`)
	const payload = `{"z":9007199254740993,"a":"<&>日本語"}`

	s.Restart()
	s.Send(id, "paid", payload, `"key":"order 7"`)

	run := s.Result(id)
	require.Equal(t, "completed", run.Status)
	journal := s.Events(id)
	require.Equal(t, []string{
		"WorkflowCreated", "EventWaitStarted", "WorkflowWaiting", "ExternalEventReceived", "WorkflowCompleted",
	}, journal.Types())
	for _, event := range []harness.Event{journal[1], journal[3]} {
		require.Equal(t, []string{"paid", "order 7"}, []string{event.Payload.EventType, event.Payload.Key})
	}
	require.Equal(t, payload, string(journal[3].Payload.Event))
	require.Equal(t, payload, string(run.Result))
}

func TestAnEventSentRightAfterAStartIsNeverLost(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	// Half of the events come while the task is held, and the others race with its end.
	gate, n := harness.NewGate(), volume(1000)
	s.PutTask("slow", harness.NewHandler(t, gate.Then(harness.Echo)).URL, `"timeout":600`)
	s.PutWorkflow("flow", script(`await tasks.slow(); return ctx.waitForEvent("go");`))

	concurrently(t, n, func(i int) error {
		if i == n/2 {
			gate.Open()
		}
		id := fmt.Sprint("run-", i)
		start := harness.StartBody("flow", "null", `"run_id":"`+id+`"`)
		if err := s.TryInto(nil, http.MethodPost, "/v1/runs", start); err != nil {
			return err
		}
		return s.TryInto(nil, http.MethodPost, harness.EventsPath(id), harness.EventBody("go", strconv.Itoa(i)))
	})

	for i := range n {
		requireResult(t, strconv.Itoa(i), s.Result(fmt.Sprint("run-", i)))
	}
}

func TestEarlyEventsAreUsedOnceEachInOrderThoughOneIsResent(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	for _, shared := range []bool{false, true} {
		id := park(s.Client, "flow", `
			await ctx.waitForEvent("go");
			const seen = [];
			for (let i = 0; i < 3; i++) seen.push(await ctx.waitForEvent("item"));
			return [seen, await ctx.waitForEvent("item", { timeout: 0 })];`)
		path := harness.EventsPath(id)
		if shared {
			path = harness.EventsPath("")
		}
		send := func(payload, key string) *harness.Response {
			return s.Post(path, harness.EventBody("item", payload), "Idempotency-Key: "+key)
		}
		for _, item := range []string{"1", "2", "1", "3"} {
			send(item, item).Expect(http.StatusAccepted)
		}
		s.Restart()
		send("2", "2").Expect(http.StatusAccepted)
		require.Equal(t, "IdempotencyKeyReusedError", send("4", "2").Problem(422).Code)

		s.Send(id, "go", "1")

		requireResult(t, "[[1,2,3],null]", s.Result(id))
		require.Contains(t, send("3", "3").Expect(http.StatusAccepted).Body, `"repeated":true`)
	}
}

func TestTypeAndKeyMustBothMatchAndOnlyATimeoutIsNull(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	id := park(s.Client, "flow", `
		const wait = (type, key) => ctx.waitForEvent(type, { key, timeout: 60 });
		return Promise.all([wait("a"), wait("b", "k"), wait("c", 7), wait("none"), wait("null"), wait("false")]);`)

	s.Send(id, "a", "1", `"key":"k"`)
	s.Send(id, "b", "2")
	s.Send("", "b", "3", `"key":"K"`)
	s.Send("", "c", "4", `"key":"7"`)
	s.Post(harness.EventsPath(id), `{"event_type":"none"}`).Expect(http.StatusAccepted)
	s.Send(id, "null", "null")
	s.Send(id, "false", "false")
	s.Advance(60)

	requireResult(t, "[null,null,4,{},{},false]", s.Result(id))
}

func TestAnEventThatCameByTheDeadlineBeatsTheTimeout(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	for _, shared := range []bool{false, true} {
		id := park(s.Client, "flow", `return ctx.waitForEvent("go", { timeout: 60 });`)
		s.Advance(59)
		if shared {
			s.Send("", "go", "1")
		} else {
			s.Send(id, "go", "1")
		}

		s.Restart()
		s.Advance(3600)

		requireResult(t, "1", s.Result(id))
	}
}

func TestNeitherARaceOfWaitsNorWaitForAnyEventTakesASecondEvent(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	for first, want := range map[string]string{
		`Promise.race([ctx.waitForEvent("a"), ctx.waitForEvent("b")])`: `[1,2,null]`,
		`ctx.waitForAnyEvent(["a", "b"])`:                              `[{"event_type":"b","payload":1},2,null]`,
	} {
		id := park(s.Client, "flow", `return [
			await `+first+`, await ctx.waitForEvent("a"), await ctx.waitForAnyEvent(["x", "y"], { timeout: 5 })];`)

		s.Send(id, "b", "1")
		s.AwaitEvents(id, "ExternalEventReceived", 1)
		s.Send(id, "a", "2")
		s.Send(id, "a", "3")

		s.AwaitEvents(id, "EventWaitStarted", 3)
		harness.Until(t, "the last wait times out", func() bool { s.Advance(5); return s.Run(id).Status == "completed" })
		requireResult(t, want, s.Run(id))
	}
}

func TestWaitForAnyEventTakesTheOldestOfAnyType(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	id := park(s.Client, "flow", `
		await ctx.waitForEvent("go");
		const next = async () => (await ctx.waitForAnyEvent(["a", "b"])).payload;
		return [await next(), await next(), await next()];`)

	s.Send(id, "b", "1")
	s.Send("", "a", "2")
	s.Send(id, "b", "3")
	s.Send(id, "go", "0")

	requireResult(t, "[1,2,3]", s.Result(id))
}

func TestASharedEventGoesToTheLiveRunThatWaitedFirst(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	const body = `return ctx.waitForEvent("go");`
	cancelled, first, second := park(s.Client, "flow", body), park(s.Client, "flow", body), park(s.Client, "flow", body)
	s.Cancel(cancelled)

	s.Send("", "go", "1")

	requireResult(t, "1", s.Result(first))
	require.Equal(t, "waiting", s.Run(second).Status)
	s.Send("", "go", "2")
	requireResult(t, "2", s.Result(second))
}

func TestManyRunsCompeteForSharedEventsAndEachIsUsedOnce(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	const keys = 4
	n := volume(50) * keys
	s.PutWorkflow("flow", script(`return ctx.waitForEvent("job", { key: input });`))
	// A wait that times out just as an event comes must not strand the event.
	s.PutWorkflow("fickle", script(`return ctx.waitForEvent("job", { key: input, timeout: 0.001 });`))
	runs := make([]harness.Run, 2*n)

	concurrently(t, 4*n, func(i int) error {
		turn, key := i/4, strconv.Itoa(i/4%keys)
		if i%2 == 1 {
			body := harness.EventBody("job", strconv.Itoa(i/2), `"key":"`+key+`"`)
			return s.TryInto(nil, http.MethodPost, "/v1/events", body)
		}
		name := []string{"flow", "fickle"}[(i/2+turn/keys)%2]
		return s.TryInto(&runs[i/2], http.MethodPost, "/v1/runs", harness.StartBody(name, key))
	})

	used := map[int]bool{}
	for i, run := range runs {
		if run = s.Result(run.ID); string(run.Result) == "null" {
			require.Equal(t, "fickle", run.Workflow)
			run = s.Execute("flow", strconv.Itoa(i/2%keys))
		}
		event, err := strconv.Atoi(string(run.Result))
		require.NoError(t, err)
		require.Equal(t, i/2%keys, event/2%keys, "the event has another key")
		require.False(t, used[event], "event %d was used twice", event)
		used[event] = true
	}
}

func TestAnEventForAnUnknownOrEndedRunIsRefusedAndNotKept(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	s.PutWorkflow("flow", script(`return ctx.waitForEvent("go", { timeout: 0 });`))
	ended := s.Execute("flow", "null", `"run_id":"ended"`)
	journal, event := s.Events(ended.ID), harness.EventBody("go", "1")

	unknown := s.Post(harness.EventsPath("later"), event).Problem(http.StatusNotFound)
	late := s.Post(harness.EventsPath("ended"), event, "Idempotency-Key: k").Problem(http.StatusConflict)

	require.Equal(t, []string{"UnknownRunError", "RunEndedError"}, []string{unknown.Code, late.Code})
	require.Contains(t, unknown.Detail, "/v1/runs")
	require.Contains(t, late.Detail, "completed")
	s.Post(harness.EventsPath("ended"), event, "Idempotency-Key: k").Problem(http.StatusConflict)
	require.Equal(t, journal, s.Events(ended.ID))
	s.Delete("/v1/runs/ended").Expect(http.StatusNoContent)
	for _, id := range []string{"later", "ended"} {
		requireResult(t, "null", s.Execute("flow", "null", `"run_id":"`+id+`"`))
	}
}

func TestABadEventIsRefusedByName(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flags("--max-value-size", "1000"))
	requests := map[string]badRequest{}
	for _, to := range []string{"", "bystander"} {
		for name, bad := range map[string]badRequest{
			"no type":   {"", `{"payload":{"password":"` + secret + `"}}`, 422, "event_type"},
			"misspelt":  {"", `{"event_type":"a","paylod":1}`, 422, "paylod"},
			"NUL":       {"", `{"event_type":"a","key":"\u0000"}`, 422, "key"},
			"long key":  {"", `{"event_type":"a","key":` + sized(258) + `}`, 422, "--max-key-size"},
			"long type": {"", `{"event_type":` + sized(258) + `}`, 422, "--max-key-size"},
			"large":     {"", harness.EventBody("a", sized(1001)), 413, "--max-value-size"},
			"deep":      {"", harness.EventBody("a", nested(201)), 422, "--max-value-depth"},
		} {
			bad.request = "POST " + harness.EventsPath(to)
			requests[name+" "+to] = bad
		}
	}
	requireRefused(t, s, requests)
}
