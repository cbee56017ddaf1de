package api

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
)

func TestAnEventReachesARunByIdOrByKey(t *testing.T) {
	t.Parallel()
	f := newStubFixture(t)
	f.do("POST /v1/runs", `{"workflow":"await","run_id":"direct"}`).is(201)
	f.do("POST /v1/runs", `{"workflow":"await","run_id":"keyed","input":"k"}`).is(201)

	const event = `{"event_type":"go","payload":{"n":1}}`
	require.JSONEq(t, `{"run_id":"direct","repeated":false}`,
		f.do("POST /v1/runs/direct/events", event, "Idempotency-Key: e").is(202).body)
	require.JSONEq(t, `{"run_id":null,"repeated":false}`,
		f.do("POST /v1/events", `{"event_type":"go","key":"k"}`).is(202).body)
	require.Equal(t, `{"n":1}`, string(f.do("GET /v1/runs/direct/result?wait=30", "").is(200).run().Result))
	require.Equal(t, `{}`, string(f.do("GET /v1/runs/keyed/result?wait=30", "").is(200).run().Result))

	require.JSONEq(t, `{"run_id":"direct","repeated":true}`,
		f.do("POST /v1/runs/direct/events", event, "Idempotency-Key: e").is(202).body)
	f.do("POST /v1/runs/direct/events", event).is(409)
	f.do("POST /v1/runs/none/events", event).isProblem(404, journal.UnknownRunError)
	f.do("POST /v1/events", "").isProblem(422, journal.ValidationError, `"event_type" is required`)
}

func TestOnlyARunThatHasEndedIsDeleted(t *testing.T) {
	t.Parallel()
	f := newStubFixture(t)
	f.do("POST /v1/runs", `{"workflow":"await","run_id":"r"}`).is(201)
	f.do("DELETE /v1/runs/r", "").isProblem(409, journal.RunNotEndedError, "cancel it")
	f.do("POST /v1/runs/r/cancel", "").is(200)
	require.Empty(t, f.do("DELETE /v1/runs/r", "").is(204).body)
	f.do("DELETE /v1/runs/r", "").isProblem(404, journal.UnknownRunError)
}
