package tests

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// epoch is where the manual clock starts.
var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func TestSpentAttemptsFailTheRunWithTheLastError(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t, harness.Fail("First", "one"), harness.HangUp, harness.Fail("Last", "three"), harness.Echo)
	putCall(s.Client, "work", h.URL, `"retries":2`, quickBackoff)

	run := s.Execute("work", `{"z":1,"a":2}`)

	requireFailure(t, "Last", run)
	require.Equal(t, "three", run.Error.Message)
	require.Equal(t, []int{1, 2, 3}, collect(h.Requests(), harness.Request.Attempt))
	for _, request := range h.Requests() {
		require.Equal(t, digest(run.ID, "work", "0"), request.Key())
		require.Equal(t, `{"z":1,"a":2}`, request.Body)
	}
	journal := s.Events(run.ID)
	require.Equal(t, []string{
		"WorkflowCreated", "TaskScheduled",
		"TaskAttemptStarted", "TaskAttemptFailed", "TaskAttemptStarted", "TaskAttemptFailed",
		"TaskAttemptStarted", "TaskAttemptFailed", "TaskFailed", "WorkflowFailed",
	}, journal.Types())
	failures := journal.Of("TaskAttemptFailed")
	require.Equal(t, []string{"First", "ConnectionError", "Last"},
		collect(failures, func(e harness.Event) string { return e.Payload.Error.Type }))
	require.NotNil(t, failures[1].Payload.NextDelay)
	require.Contains(t, s.Get("/v1/runs/"+run.ID+"/events?after=7&limit=1").Body, `"next_delay":null`)
}

func TestOnlyAFailureMarkedFinalIsNotRetried(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	for name, test := range map[string]struct {
		reply    http.HandlerFunc
		attempts int
	}{
		"listed_status": {harness.Reply(402, ""), 1},
		"never":         {harness.Fail("Declined", "no", "Satay-Retry: never"), 1},
		"other_4xx":     {harness.Reply(400, ""), 3},
		"no_answer":     {harness.HangUp, 3},
	} {
		t.Run(name, func(t *testing.T) {
			c, h := s.In(t), harness.NewHandler(t, test.reply)
			putCall(c, name, h.URL, `"retries":2,"no_retry_statuses":[402]`, quickBackoff)

			require.Equal(t, "failed", c.Execute(name, "null").Status)
			require.Equal(t, test.attempts, h.Count())
		})
	}
}

func TestDelaysAreFullJitterUnderADoublingCeiling(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	putCall(s.Client, "work", harness.DeadURL(t), `"retries":40,"backoff":{"base":0.5,"cap":20}`)

	run := s.Settle(s.StartRun("work", "null").ID)

	requireFailure(t, "ConnectionError", run)
	journal := s.Events(run.ID)
	require.Empty(t, journal.Of("WorkflowResumed"), "waking from a backoff is not a resume")
	failures := journal.Of("TaskAttemptFailed")
	require.Len(t, failures, 41)
	delays := collect(failures[:40], func(e harness.Event) float64 { return *e.Payload.NextDelay })
	for i, delay := range delays {
		require.GreaterOrEqual(t, delay, 0.0)
		require.LessOrEqual(t, delay, min(20, 0.5*math.Exp2(float64(i))), "after failure %d", i+1)
	}
	require.Less(t, slices.Min(delays[6:]), 7.0, "at the cap, delays spread over the whole range")
	require.Greater(t, slices.Max(delays[6:]), 13.0, "at the cap, delays spread over the whole range")
}

func TestRetryAfterIsACappedFloorAndJunkIsIgnored(t *testing.T) {
	t.Parallel()
	const day = 24 * 60 * 60
	// Without a floor the delay is jitter, above 0 and at most the base of 1 s.
	tests := []struct {
		header string
		floor  float64
	}{
		{"0", 0}, {"-1", 0}, {"soon", 0}, {epoch.Add(-time.Hour).Format(http.TimeFormat), 0},
		{"2", 2},
		{epoch.Add(90 * time.Second).Format(http.TimeFormat), 90},
		{"90000", day}, {"99999999999999999999", day}, {epoch.AddDate(5000, 0, 0).Format(http.TimeFormat), day},
	}
	s := harness.Start(t, harness.ManualClock())
	runs := make([]string, len(tests))
	for i, test := range tests {
		name := fmt.Sprint("work", i)
		h := harness.NewHandler(t, harness.Reply(429, "", "Retry-After: "+test.header), harness.Echo)
		putCall(s.Client, name, h.URL, `"retries":1`)
		runs[i] = s.StartRun(name, "1").ID
		delay := *s.AwaitEvents(runs[i], "TaskAttemptFailed", 1)[0].Payload.NextDelay
		require.Positive(t, delay, test.header)
		require.GreaterOrEqual(t, delay, test.floor, test.header)
		require.LessOrEqual(t, delay, max(1, test.floor), test.header)
	}

	now := 0.0
	for _, next := range []float64{1.5, 2, 89.5, 90, day - 0.5, day} {
		s.Advance(next - now)
		now = next
		for i, test := range tests {
			retried := len(s.Events(runs[i]).Of("TaskAttemptStarted")) == 2
			require.Equal(t, now >= test.floor, retried, "Retry-After: %s, at %g s", test.header, now)
		}
	}
}

func TestARetryIsNeverEarlyOnTheRealClock(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t, harness.Reply(503, "", "Retry-After: 1"), harness.Echo)
	putCall(s.Client, "work", h.URL, `"retries":1`, quickBackoff)

	requireResult(t, "1", s.Execute("work", "1"))

	requests := h.Requests()
	// The journal's times may be cut to the millisecond.
	require.GreaterOrEqual(t, requests[1].Time.Sub(requests[0].Time), time.Second-time.Millisecond)
}

func TestCorrectingATaskURLHealsTheCallsThatAreRetrying(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	putCall(s.Client, "work", harness.DeadURL(t), `"retries":5`)
	run := s.StartRun("work", "1")
	s.AwaitEvents(run.ID, "TaskAttemptFailed", 1)
	require.Equal(t, "running", s.Run(run.ID).Status, "a run in backoff is running")

	h := harness.NewHandler(t)
	s.PutTask("work", h.URL, `"retries":5`)

	requireResult(t, "1", s.Settle(run.ID))
	require.Equal(t, []int{2}, collect(h.Requests(), harness.Request.Attempt))
}
