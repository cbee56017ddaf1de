package api

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

// plantFailure stores a run that abandoned the call "t:0", and then failed with the error of its child.
func (f *fixture) plantFailure(runID string, failure *journal.Error) {
	f.t.Helper()
	child := journal.Child{Identity: "@child:c:0", WorkflowName: "c"}
	events := []journal.Event{
		{Body: journal.WorkflowCreated{WorkflowName: "w", EngineVersion: 1}},
		{Body: journal.TaskScheduled{Call: journal.Call{Identity: "t:0", TaskName: "t"}}},
		{Body: journal.ChildWorkflowScheduled{Child: child}},
		{Body: journal.WorkAbandoned{Interrupted: []string{"t:0"}}},
		{Body: journal.ChildWorkflowFailed{Child: child, Error: failure}},
		{Body: journal.WorkflowCancelled{Error: failure}},
	}
	for i := range events {
		events[i].Seq, events[i].Time = int64(i+1), clock.Origin
	}
	revision, err := f.Store.Revision(f.t.Context())
	require.NoError(f.t, err)
	require.NoError(f.t, f.Store.Commit(&store.Step{
		NewRun: &journal.NewRun{Run: journal.Run{ID: runID, Workflow: "w", CreatedAt: clock.Origin}, Events: events},
		Change: journal.Change{
			RunID: runID, Summary: &journal.Summary{Status: journal.Cancelled, FinishedAt: clock.Origin, Error: failure},
		},
		LastSeq: int64(len(events)), Revision: revision,
	}))
}

func TestAnErrorsDataIsRedactedAtAnyDepthOnEveryRoute(t *testing.T) {
	t.Parallel()
	f := newStubFixture(t)
	// The service has members of its own with the names "cause", "error" and "key".
	const data = `{"n":9007199254740993,"password":"hunter2","cause":[{"error":{"key":{"api_key":"hunter2"}}}]}`
	const masked = `"data":{"n":9007199254740993,"password":"***REDACTED***",` +
		`"cause":[{"error":{"key":{"api_key":"***REDACTED***"}}}]}`
	cause := &journal.Error{Type: "Inner", Message: "why", Data: []byte(data)}
	f.plantFailure("r", &journal.Error{Type: "Outer", Data: []byte(data), Cause: cause})
	f.plantFailure("bare", &journal.Error{Type: "Outer"})

	for _, path := range []string{"", "/r", "/r/result", "/r/events", "/r/events/stream", "/r/tree", "/r/compare?to=r"} {
		body := f.do("GET /v1/runs"+path, "").is(200).body
		require.Contains(t, body, masked, path)
		require.Contains(t, body, `"message":"why"`, path)
		require.NotContains(t, body, marked, path)
	}
	require.NotContains(t, f.do("GET /v1/runs/r/timeline", "").is(200).body, "password")
	require.Contains(t, f.do("GET /v1/runs/bare", "").body, `"error":{"type":"Outer","message":"","stack":null}`)
	require.Contains(t, f.do("GET /v1/runs/r/compare?to=bare", "").body, `"verdict":"changed"`)
}

func TestACallShowsThatItWasAbandonedBeforeItsRunEnded(t *testing.T) {
	t.Parallel()
	f := newStubFixture(t)
	f.plantFailure("r", &journal.Error{Type: "Error"})
	var call Call
	f.do("GET /v1/runs/r/tasks/t:0", "").is(200).into(&call)
	require.Equal(t, CallStatusAbandoned, call.Status)
}
