package tests

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/satay-go/satay/tests/harness"
)

func TestTheResultIs202UntilTheRunEndsAndWaitIsOnRealTime(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	gate := harness.NewGate()
	putCall(s.Client, "work", harness.NewHandler(t, gate.Then(harness.Echo)).URL)

	began := time.Now()
	response := s.Post("/v1/runs?wait=0.1", harness.StartBody("work", "1", `"labels":{"team":"a"}`))

	require.GreaterOrEqual(t, time.Since(began), 100*time.Millisecond)
	run := response.Expect(http.StatusCreated).Run()
	require.Equal(t, "running", run.Status)
	require.Zero(t, run.FinishedAt)
	require.Equal(t, map[string]string{"team": "a"}, run.Labels)
	location := response.Header.Get("Location")
	require.Equal(t, run, s.Get(location).Expect(http.StatusOK).Run())
	require.Equal(t, run, s.Get(location+"/result").Expect(http.StatusAccepted).Run())
	require.Equal(t, run, s.Get(location+"/result?wait=0.05").Expect(http.StatusAccepted).Run())
	gate.Open()
	requireResult(t, "1", s.Get(location+"/result?wait=300").Expect(http.StatusOK).Run())
}

func TestACallerThatHangsUpCancelsNothing(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	gate := harness.NewGate()
	h := harness.NewHandler(t, gate.Then(harness.Echo))
	putCall(s.Client, "work", h.URL)
	ctx, hangUp := context.WithCancel(t.Context())
	var caller errgroup.Group
	caller.Go(func() error {
		_, err := s.Try(ctx, http.MethodPost, "/v1/runs?wait=300", harness.StartBody("work", "1"))
		return err
	})
	runID := h.Await(1)[0].RunID()

	hangUp()

	require.ErrorIs(t, caller.Wait(), context.Canceled)
	gate.Open()
	requireResult(t, "1", s.Result(runID))
	require.Equal(t, 1, h.Count())
}

func TestCancelStopsAttemptsInFlightAndRetries(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	var stopped atomic.Bool
	hung := harness.NewHandler(t, func(w http.ResponseWriter, r *http.Request) {
		harness.Hang(w, r)
		stopped.Store(true)
	})
	busy := harness.NewHandler(t, harness.Fail("Busy", "later"))
	s.PutTask("hung", hung.URL, `"timeout":600`)
	s.PutTask("busy", busy.URL, `"retries":5`)
	s.PutWorkflow("flow", script(`try { await Promise.all([tasks.hung(), tasks.busy()]); } finally { tasks.busy(); }`))
	run := s.StartRun("flow", "null")
	hung.Await(1)
	s.AwaitEvents(run.ID, "TaskAttemptFailed", 1)

	run = s.Post("/v1/runs/"+run.ID+"/cancel", `{"reason":"changed my mind"}`).Run()

	require.Equal(t, "cancelled", run.Status)
	harness.Until(t, "the request is cancelled", stopped.Load)
	s.Restart()
	s.Advance(3600)
	require.Equal(t, run, s.Post("/v1/runs/"+run.ID+"/cancel", `{"reason":"again"}`).Run())
	require.Equal(t, run, s.Result(run.ID))
	journal := s.Events(run.ID)
	require.Equal(t, journal[len(journal)-1:], journal.Of("WorkflowCancelled"))
	require.Equal(t, "changed my mind", journal[len(journal)-1].Payload.Reason)
	require.Equal(t, []int{1, 1}, []int{hung.Count(), busy.Count()})
}

func TestTheReplyToACancelShowsWhoWon(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	putCall(s.Client, "work", harness.NewHandler(t).URL)
	finished := s.Execute("work", "1")
	require.Equal(t, finished, s.Post("/v1/runs/"+finished.ID+"/cancel", "").Run())

	for range 30 {
		run := s.Post("/v1/runs/"+s.StartRun("work", "1").ID+"/cancel", "").Run()

		journal := s.Events(run.ID)
		want := map[string]string{"completed": "WorkflowCompleted", "cancelled": "WorkflowCancelled"}[run.Status]
		require.Equal(t, want, journal[len(journal)-1].Type)
		require.Equal(t, run, s.Run(run.ID))
	}
}

func TestRunsAreListedNewestFirstByFilterWithoutValues(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	s.PutWorkflow("flow", script(`if (!input) throw new RangeError("no"); return input;`))
	putCall(s.Client, "hung", harness.NewHandler(t, harness.Hang).URL)
	s.Execute("flow", `"`+notSecret+`"`, `"run_id":"m"`, `"labels":{"team":"a","url":"x:y"}`)
	s.Advance(60)
	s.Execute("flow", "false", `"run_id":"z"`, `"labels":{"team":"a"}`)
	s.Execute("flow", "true", `"run_id":"a"`, `"labels":{"team":"' OR 1=1 --"}`)
	s.StartRun("hung", "1", `"run_id":"k"`)

	for query, want := range map[string][]string{
		"":                                     {"k", "a", "z", "m"},
		"limit=1":                              {"k", "a", "z", "m"},
		"workflow=flow&limit=2":                {"a", "z", "m"},
		"workflow=missing":                     nil,
		"status=running":                       {"k"},
		"status=completed&label=team:a":        {"m"},
		"label=team:a":                         {"z", "m"},
		"label=team:a&label=url:x:y":           {"m"},
		"label=team:%27+OR+1%3D1+--":           {"a"},
		"error_type=RangeError":                {"z"},
		"finished_after=2026-01-01T00:00:30Z":  {"a", "z"},
		"finished_before=2026-01-01T00:00:30Z": {"m"},
		"finished_before=" + url.QueryEscape("2026-01-01T09:00:30+09:00"): {"m"},
	} {
		require.Equal(t, want, runIDs(s.Runs(query)), query)
	}
	require.Equal(t, "RangeError", s.Runs("status=failed")[0].Error.Type)
	require.NotContains(t, s.Get("/v1/runs").Body, notSecret)
}

func TestEventsArePagedBySeq(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	putCall(s.Client, "work", harness.NewHandler(t).URL)
	run := s.Execute("work", "1")

	for query, want := range map[string]string{
		"limit=2": "[1 2] 2", "after=2&limit=2": "[3 4] 4", "after=3&limit=2": "[4 5] null", "after=5": "[] null",
	} {
		var page struct {
			Events harness.Journal
			Next   json.RawMessage `json:"next_after"`
		}
		s.Get("/v1/runs/" + run.ID + "/events?" + query).Expect(http.StatusOK).Decode(&page)
		seqs := collect(page.Events, func(e harness.Event) int { return e.Seq })
		require.Equal(t, want, fmt.Sprintf("%v %s", seqs, page.Next), query)
	}
	ids := map[string]bool{}
	for _, event := range append(s.Events(run.ID), s.Events(s.Execute("work", "1").ID)...) {
		ids[event.ID] = true
	}
	require.Len(t, ids, 10)
}

func TestACallShowsEachAttemptWithItsErrorAndDelay(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	h := harness.NewHandler(t,
		harness.Fail("Busy", "later", "Retry-After: 5", `Satay-Usage: {"n":1}`), harness.OK("2", `Satay-Usage: {"n":2}`))
	s.PutTask("work", h.URL, `"retries":1`)
	const key = "a/b%2F:c ?日"
	s.PutWorkflow("flow", script(`return tasks.work(1, { key: input });`))
	run := s.Settle(s.StartRun("flow", harness.Quote(key)).ID)

	var call struct {
		Input, Output, Usage json.RawMessage
		Key                  string `json:"idempotency_key"`
		Attempts             []harness.Payload
	}
	s.Get("/v1/runs/" + run.ID + "/tasks/" + url.PathEscape("work:key:"+key)).Expect(http.StatusOK).Decode(&call)

	require.Equal(t, `1 2 [{"n":1},{"n":2}]`, fmt.Sprintf("%s %s %s", call.Input, call.Output, call.Usage))
	require.Equal(t, h.Requests()[0].Key(), call.Key)
	require.Len(t, call.Attempts, 2)
	require.Equal(t, harness.Error{Type: "Busy", Message: "later"}, call.Attempts[0].Error)
	require.Equal(t, new(5.0), call.Attempts[0].NextDelay)
	require.Zero(t, call.Attempts[1].Error)
}
