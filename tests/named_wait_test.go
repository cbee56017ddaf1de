package tests

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestAnEventThatNamesItsWaitGoesToNoOther(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	start := func(name, body string) string {
		s.PutWorkflow(name, "export default async (input, ctx) => {"+body+"}")
		id := s.StartRun(name, "null").ID
		s.AwaitStatus(id, "waiting")
		return id
	}
	answer := func(id, wait, payload string, headers ...string) *harness.Response {
		return s.Post("/v1/runs/"+id+"/events",
			`{"event_type":"ok","for_wait":"`+wait+`","payload":`+payload+`}`, headers...)
	}
	refused := func(r *harness.Response, why string) {
		t.Helper()
		problem := r.Problem(409)
		require.Equal(t, "WaitNotOpenError", problem.Code)
		require.Contains(t, problem.Detail, why)
	}
	const first, second = "@wait:ok:0", "@wait:ok:1"

	id := start("twice", `return [await ctx.waitForEvent("ok"), await ctx.waitForEvent("ok")];`)
	refused(answer(id, second, "0"), "that wait is over")
	s.Post("/v1/runs/"+id+"/pause", "{}").Expect(200)
	answer(id, first, "1", "Idempotency-Key: k").Expect(202)
	s.Advance(60)
	refused(answer(id, first, "0"), "already come")
	s.Post("/v1/runs/"+id+"/resume", "").Expect(200)
	s.AwaitEvents(id, "ExternalEventReceived", 1)
	s.Advance(0)
	refused(answer(id, first, "0"), "that wait is over")
	require.Contains(t, answer(id, first, "1", "Idempotency-Key: k").Expect(202).Body, `"repeated":true`)
	answer(id, second, "1", "Idempotency-Key: k").Expect(422)
	answer(id, second, "2").Expect(202)
	require.Equal(t, "[1,2]", string(s.Result(id).Result))

	// The event is stored after its wait's deadline, before the run has seen that.
	for name, body := range map[string]string{
		"in_turn":  `return [await ctx.waitForEvent("ok", { timeout: 10 }), await ctx.waitForEvent("ok")];`,
		"together": `return Promise.all([ctx.waitForEvent("ok", { timeout: 10 }), ctx.waitForEvent("ok")]);`,
	} {
		id = start(name, body)
		s.Post("/v1/runs/"+id+"/pause", "{}").Expect(200)
		s.Advance(20)
		answer(id, first, "0").Expect(202)
		s.Post("/v1/runs/"+id+"/resume", "").Expect(200)
		s.Advance(1)
		answer(id, second, "2").Expect(202)
		require.Equal(t, "[null,2]", string(s.Result(id).Result), name)
	}

	id = start("both", `return Promise.all([ctx.waitForEvent("ok"), ctx.waitForEvent("ok")]);`)
	refused(answer(id, second, "0"), "an older wait")

	id = start("chain", `await ctx.waitForEvent("ok"); return ctx.continueAsNew(null);`)
	answer(id, first, "1").Expect(202)
	s.AwaitStatus(id, "completed")
	refused(answer(id, first, "0"), "another goes on in its place")

	s.Post("/v1/events", `{"event_type":"ok","for_wait":"`+first+`"}`).Expect(422)
	s.Post("/v1/runs/"+id+"/events", `{"event_type":"ok","for_wait":"`+first+`","ttl":1}`).Expect(422)
	answer(id, `\u0000`, "0").Expect(422)
}

func TestAStartRunsTheVersionThatItNames(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	old := s.PutWorkflow("flow", "export default () => 1").CodeVersion
	s.PutWorkflow("flow", "export default () => 2")
	start := func(version, key string) *harness.Response {
		return s.Post("/v1/runs?wait=10", `{"workflow":"flow","code_version":"`+version+`"}`, "Idempotency-Key: "+key)
	}

	require.Equal(t, "1", string(start(old, "a").Expect(201).Run().Result))
	require.Equal(t, "2", string(start("newest", "b").Expect(201).Run().Result))
	start(old, "a").Expect(200)
	start(old, "b").Expect(422)
	start("src:0000000000000000", "c").Expect(404)
	s.Delete("/v1/workflows/flow").Expect(204)
	start(old, "d").Expect(404)
}
