package tests

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// fanOut calls a task once for each item of the input, all at once.
func fanOut(task string) string {
	return script(`return (await Promise.all(input.map((n) => tasks.` + task + `(n)))).length;`)
}

// crowd counts the requests that a handler is working on.
type crowd struct {
	mu        sync.Mutex
	now, most int
}

func (c *crowd) add(n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now += n
	c.most = max(c.most, c.now)
}

func (c *crowd) peak() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.most
}

func TestThreeNodesUnderLoadNeverExceedATasksConcurrency(t *testing.T) {
	clusterTest(t)
	const limit, runs, callsPerRun = 4, 60, 4
	c, gate := newCluster(t, newDatabase(t), 3).start(), harness.NewGate()
	var working crowd
	h := harness.NewHandler(t, func(w http.ResponseWriter, r *http.Request) {
		working.add(1)
		gate.Then(func(http.ResponseWriter, *http.Request) {
			<-time.After(5 * time.Millisecond) // Work long enough for a request too many to be seen beside it.
		})(w, r)
		working.add(-1)
		if r.Header.Get("Satay-Ordinal") == "0" && r.Header.Get("Satay-Attempt") == "1" {
			w.WriteHeader(http.StatusBadGateway)
		}
	})
	c.PutTask("narrow", h.URL, fmt.Sprintf(`"concurrency":%d`, limit), `"retries":1`, `"timeout":600`, quickBackoff)
	c.PutWorkflow("wide", fanOut("narrow"))

	concurrently(t, runs, func(i int) error {
		body := harness.StartBody("wide", numbers(callsPerRun), fmt.Sprintf(`"run_id":"r%d"`, i))
		return c.nodes[i%3].TryInto(nil, http.MethodPost, "/v1/runs", body)
	})
	harness.Until(t, "every slot is in use", func() bool { return working.peak() >= limit })
	gate.Open()

	for i := range runs {
		requireResult(t, fmt.Sprint(callsPerRun), c.Result(fmt.Sprint("r", i)))
	}
	require.Equal(t, limit, working.peak())
	require.Equal(t, runs*(callsPerRun+1), h.Count())
}

func TestTheOnlySlotIsPassedOnHoweverItsHolderEnds(t *testing.T) {
	t.Parallel()
	type scene struct {
		*harness.Server
		gate   *harness.Gate
		holder harness.Request
	}
	for name, c := range map[string]struct {
		callback bool
		end      func(scene)
		status   string
	}{
		"cancel":  {false, func(s scene) { s.Cancel("holder") }, "cancelled"},
		"failure": {false, func(s scene) { s.gate.Open() }, "failed"},
		"kill":    {false, func(s scene) { s.Restart() }, "completed"},

		"callback":         {true, func(s scene) { s.Post(callbackPath(s.holder), `{"result":1}`) }, "completed"},
		"callback cancel":  {true, func(s scene) { s.Cancel("holder") }, "cancelled"},
		"callback timeout": {true, func(s scene) { s.Advance(600) }, "failed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, gate := harness.Start(t, harness.ManualClock()), harness.NewGate()
			hold, members := gate.Then(harness.Fail("Down", "no")), []string{`"concurrency":1`, `"timeout":600`}
			if c.callback {
				hold, members = accept, append(members, callbackMode)
			}
			h := harness.NewHandler(t, hold, harness.Echo)
			putCall(s.Client, "one", h.URL, members...)
			s.StartRun("one", "1", `"run_id":"holder"`)
			holder := h.Await(1)[0]
			if c.callback {
				s.AwaitEvents("holder", "TaskAttemptAccepted", 1)
			}
			s.StartRun("one", "2", `"run_id":"next"`)
			s.Advance(0)
			require.Empty(t, s.Events("next").Of("TaskAttemptStarted"))

			c.end(scene{s, gate, holder})

			requireResult(t, "2", s.Result("next"))
			require.Equal(t, c.status, s.Result("holder").Status)
			requireResult(t, "3", s.Execute("one", "3"))
		})
	}
}

func TestTheOnlySlotIsPassedOnAfterATimeoutThatWaitingDoesNotUse(t *testing.T) {
	t.Parallel()
	s, h := harness.Start(t), harness.NewHandler(t, harness.Hang)
	s.PutTask("one", h.URL, `"concurrency":1`, `"timeout":0.05`)
	s.PutWorkflow("all", script(`return Promise.all(input.map((n) => tasks.one(n).catch((e) => e.errorType)));`))

	run := s.Execute("all", numbers(3))

	requireResult(t, `["TimeoutError","TimeoutError","TimeoutError"]`, run)
	turn := []string{"TaskAttemptStarted", "TaskAttemptFailed", "TaskFailed"}
	require.Equal(t, slices.Repeat(turn, 3), s.Events(run.ID).Types()[4:13])
}

func TestTheSlotOfADeadNodeIsPassedOn(t *testing.T) {
	clusterTest(t)
	c := newCluster(t, newDatabase(t), 2)
	a, b, h := c.nodes[0], c.nodes[1], harness.NewHandler(t, harness.Hang, harness.Echo)
	a.Restart(harness.Lease(shortLease))
	putCall(a.Client, "one", h.URL, `"concurrency":1`, `"timeout":600`)
	holder := a.StartRun("one", "1").ID
	h.Await(1)
	b.Restart()
	next := b.StartRun("one", "2").ID

	a.Kill()

	requireResult(t, "2", b.Result(next))
	requireResult(t, "1", b.Result(holder))
}

func TestThousandsOfCallsQueuedForAHungHandlerHoldUpNoOtherTask(t *testing.T) {
	t.Parallel()
	const slots, runs = 256, 50
	s, callsPerRun := harness.Start(t), max(volume(100), 6)
	h := harness.NewHandler(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/hung" {
			harness.Hang(w, r)
		} else {
			harness.Echo(w, r)
		}
	})
	// Calls in a row pass one slot on, and must leave as many as there were.
	s.PutTask("hung", harness.NewHandler(t, harness.Echo).URL)
	s.PutSteps("steps", "hung", "hung", "hung")
	requireResult(t, "1", s.Execute("steps", "1"))
	s.PutTask("hung", h.URL+"/hung", `"timeout":3600`)
	s.PutWorkflow("many", fanOut("hung"))
	putCall(s.Client, "healthy", h.URL)
	for range runs {
		s.StartRun("many", numbers(callsPerRun))
	}
	h.Await(slots)
	awaitMetrics(t, s, fmt.Sprintf(`satay_queued_calls{task="hung"} %d`, runs*callsPerRun-slots))

	run := s.Execute("healthy", "1")

	requireResult(t, "1", run)
	events := s.Events(run.ID)
	require.Equal(t, events.Of("TaskScheduled")[0].Time, events.Of("TaskAttemptStarted")[0].Time, "it was queued")
	require.Equal(t, slots+1, h.Count())
}

func TestARateSpacesAttemptsAndWaitingForItUsesNoBudget(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	h := harness.NewHandler(t, harness.Fail("Down", "no"), harness.Echo)
	s.PutTask("slow", h.URL, `"rate":0.01`, `"timeout":60`, `"retries":1`, quickBackoff)
	s.PutWorkflow("all", fanOut("slow"))
	id := s.StartRun("all", numbers(3)).ID
	s.AwaitEvents(id, "TaskAttemptFailed", 1)

	for started := 1; started < 4; started++ {
		s.Advance(99)
		require.Len(t, s.Events(id).Of("TaskAttemptStarted"), started)
		s.Advance(1)
		require.Len(t, s.Events(id).Of("TaskAttemptStarted"), started+1)
	}

	requireResult(t, "3", s.Result(id))
	require.Len(t, s.Events(id).Of("TaskAttemptFailed"), 1)
}

func TestANewLimitHoldsForTheCallsThatAreQueued(t *testing.T) {
	t.Parallel()
	s, h := harness.Start(t, harness.ManualClock()), harness.NewHandler(t, harness.Hang)
	s.PutWorkflow("all", fanOut("work"))
	s.PutTask("work", h.URL, `"timeout":600`, `"rate":0.001`)
	id := s.StartRun("all", numbers(6)).ID

	for _, c := range []struct {
		limit   string
		started int
	}{{`"rate":0.001`, 1}, {`"concurrency":3`, 3}, {`"concurrency":1`, 3}, {`"retries":0`, 6}} {
		s.PutTask("work", h.URL, `"timeout":600`, c.limit)
		h.Await(c.started)
		s.Advance(0)
		require.Len(t, s.Events(id).Of("TaskAttemptStarted"), c.started, c.limit)
	}
}

func TestAPauseHoldsCallsThroughARedeployAndARestartAndLetsThoseInFlightFinish(t *testing.T) {
	t.Parallel()
	s, gate := harness.Start(t, harness.ManualClock()), harness.NewGate()
	h := harness.NewHandler(t, gate.Then(harness.Echo))
	putCall(s.Client, "mail", h.URL, `"timeout":600`)
	inFlight := s.StartRun("mail", "1").ID
	h.Await(1)

	require.Contains(t, s.Post("/v1/tasks/mail/pause", "").Expect(http.StatusOK).Body, `"paused":true`)
	held := s.StartRun("mail", "2").ID
	gate.Open()
	requireResult(t, "1", s.Result(inFlight))
	s.PutTask("mail", h.URL)
	s.Stop()
	s.Restart()
	s.Advance(86400)
	require.Equal(t, []string{"WorkflowCreated", "TaskScheduled"}, s.Events(held).Types())

	require.Contains(t, s.Post("/v1/tasks/mail/resume", "").Expect(http.StatusOK).Body, `"paused":false`)
	requireResult(t, "2", s.Result(held))
	require.Equal(t, []int{1, 1}, attemptsOf(h.Requests()))
	s.Post("/v1/tasks/absent/pause", "").Problem(http.StatusNotFound)
}

func TestAPauseOnOneNodeHoldsAtOnceOnAnother(t *testing.T) {
	clusterTest(t)
	a, b, _ := startPair(t, harness.ManualClock())
	putCall(a.Client, "mail", harness.NewHandler(t).URL)
	requireResult(t, "1", b.Execute("mail", "1"))

	a.Post("/v1/tasks/mail/pause", "").Expect(http.StatusOK)
	held := b.StartRun("mail", "2").ID
	b.Advance(60)
	require.Empty(t, b.Events(held).Of("TaskAttemptStarted"))

	a.Post("/v1/tasks/mail/resume", "").Expect(http.StatusOK)
	requireResult(t, "2", b.Result(held))
}
