package tests

import (
	"net/http"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/satay-go/satay/tests/harness"
)

func TestACrashResendsTheAttemptInFlightAndNoCompletedCall(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	first, second := harness.NewHandler(t), harness.NewHandler(t, harness.Hang, harness.Echo)
	s.PutTask("first", first.URL)
	s.PutTask("second", second.URL, `"retries":0`)
	s.PutSteps("both", "first", "second")
	run := s.StartRun("both", `{"n":1}`)
	second.Await(1)

	s.Restart()

	requireResult(t, `{"n":1}`, s.Result(run.ID))
	require.Equal(t, 1, first.Count())
	requests := second.Requests()
	require.Equal(t, []int{1, 2}, collect(requests, harness.Request.Attempt))
	require.Equal(t, requests[0].Key(), requests[1].Key())
	require.Equal(t, requests[0].Body, requests[1].Body)
	require.Equal(t, []string{
		"WorkflowCreated", "TaskScheduled", "TaskAttemptStarted", "TaskCompleted", "TaskScheduled", "TaskAttemptStarted",
		"WorkflowResumed", "TaskAttemptStarted", "TaskCompleted", "WorkflowCompleted",
	}, s.Events(run.ID).Types())
	require.Regexp(t, `(?m)^.*⚡.*WorkflowResumed|WorkflowResumed.*⚡`, s.Timeline(run.ID))
}

func TestCrashesUseNoRetryBudgetHoweverMany(t *testing.T) {
	t.Parallel()
	const crashes = 9
	s := harness.Start(t)
	replies := append(slices.Repeat([]http.HandlerFunc{harness.Hang}, crashes), harness.Fail("E", "once"), harness.Echo)
	h := harness.NewHandler(t, replies...)
	putCall(s.Client, "work", h.URL, `"retries":1`, quickBackoff)
	run := s.StartRun("work", "1")

	for n := range crashes {
		h.Await(n + 1)
		s.Restart()
	}

	requireResult(t, "1", s.Result(run.ID))
	require.Equal(t, crashes+2, h.Count())
	require.Len(t, s.Events(run.ID).Of("WorkflowResumed"), crashes)
}

func TestARestartKeepsARetrysDueTimeAndItsBudget(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	h := harness.NewHandler(t, harness.Fail("Busy", "later", "Retry-After: 100"))
	putCall(s.Client, "work", h.URL, `"retries":1`)
	run := s.StartRun("work", "1")
	s.AwaitEvents(run.ID, "TaskAttemptFailed", 1)
	s.Advance(60)

	s.Restart()

	s.Advance(39)
	require.Len(t, s.Events(run.ID).Of("TaskAttemptStarted"), 1)
	s.Advance(1)
	requireFailure(t, "Busy", s.Result(run.ID))
	require.Equal(t, 2, h.Count())
	require.Empty(t, s.Events(run.ID).Of("WorkflowResumed"), "no attempt was in flight")
}

// beginStop signals the server, and waits until it no longer says that it is ready.
func beginStop(t *testing.T, s *harness.Server, signal syscall.Signal) {
	t.Helper()
	s.Signal(signal)
	harness.Until(t, "the server begins to stop", func() bool {
		response, err := s.Try(t.Context(), http.MethodGet, "/readyz", "")
		return err != nil || response.Status != http.StatusOK
	})
}

func TestACleanStopLetsAttemptsInFlightFinishAndStartsNoMore(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			s := harness.Start(t, harness.Flags("--shutdown-grace", "300s"))
			gate := harness.NewGate()
			h := harness.NewHandler(t, gate.Then(harness.Echo))
			s.PutTask("work", h.URL)
			s.PutSteps("twice", "work", "work")
			run := s.StartRun("twice", "1")
			h.Await(1)

			beginStop(t, s, signal)
			gate.Open()

			require.Zero(t, s.Wait())
			require.Equal(t, 1, h.Count())
			s.Restart()
			requireResult(t, "1", s.Result(run.ID))
			require.Equal(t, []string{"work:0", "work:1"}, collect(h.Requests(), harness.Request.Identity))
			require.Empty(t, s.Events(run.ID).Of("WorkflowResumed"))
		})
	}
}

func TestAnAttemptThatOutlastsTheGraceCountsAsACrash(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flags("--shutdown-grace", "0.2"))
	h := harness.NewHandler(t, harness.Hang, harness.Echo)
	putCall(s.Client, "work", h.URL, `"retries":0,"timeout":600`)
	run := s.StartRun("work", "1")
	h.Await(1)

	s.Stop()
	s.Restart()

	requireResult(t, "1", s.Result(run.ID))
	journal := s.Events(run.ID)
	require.Len(t, journal.Of("WorkflowResumed"), 1)
	require.Empty(t, journal.Of("TaskAttemptFailed"))
}

func TestAStopCutsShortBusyCodeAndDoesNotFailItsRun(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flags("--shutdown-grace", "0.2", "--script-timeout", "1h"))
	h := harness.NewHandler(t, harness.Echo)
	s.PutTask("work", h.URL, `"timeout":600`)
	s.PutWorkflow("busy", script(`await tasks.work(1); for (;;);`))
	run := s.StartRun("busy", "1")
	h.Await(1)

	s.Stop()
	s.Restart()

	h.Await(2)
	require.Equal(t, "running", s.Run(run.ID).Status)
}

func TestAStopAnswersThoseWhoWait(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flags("--shutdown-grace", "300s"))
	h := harness.NewHandler(t, harness.Fail("Busy", "later", "Retry-After: 3600"))
	putCall(s.Client, "work", h.URL, `"retries":1`)
	var response *harness.Response
	var caller errgroup.Group
	caller.Go(func() (err error) {
		response, err = s.Try(t.Context(), http.MethodPost, "/v1/runs?wait=300", harness.StartBody("work", "1"))
		return err
	})
	h.Await(1)

	s.Stop()

	require.NoError(t, caller.Wait())
	require.Equal(t, "running", response.Expect(http.StatusCreated).Run().Status)
}

func TestARunKeepsTheVersionThatItStartedWith(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	gate := harness.NewGate()
	h := harness.NewHandler(t, gate.Then(harness.Echo))
	s.PutTask("work", h.URL)
	old := s.PutWorkflow("flow", script(`await tasks.work(1); return "old";`))
	run := s.StartRun("flow", "null")
	h.Await(1)

	requireResult(t, `"new"`, execute(s.Client, "flow", `return "new";`))
	s.Delete("/v1/workflows/flow").Expect(http.StatusNoContent)
	s.Restart()
	gate.Open()

	run = s.Result(run.ID)
	requireResult(t, `"old"`, run)
	require.Equal(t, old.CodeVersion, run.CodeVersion)
	require.Equal(t, "UnknownWorkflowError", s.Post("/v1/runs", `{"workflow":"flow"}`).Problem(404).Code)
}

func TestWhatWasAcknowledgedReadsTheSameAfterAKill(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	putCall(s.Client, "work", harness.NewHandler(t).URL, `"side_effect":true,"retries":3,"headers":{"X-A":"b"}`)
	putCall(s.Client, "gone", harness.DeadURL(t))
	s.Delete("/v1/tasks/gone").Expect(http.StatusNoContent)
	run := "/v1/runs/" + s.Execute("work", `{"n":1.50}`, `"labels":{"team":"a"}`).ID
	paths := []string{"/v1/tasks", "/v1/workflows", "/v1/runs", run, run + "/events", run + "/timeline"}
	read := func(path string) string { return s.Get(path).Expect(http.StatusOK).Body }
	before := collect(paths, read)

	s.Restart()

	require.Equal(t, before, collect(paths, read))
}
