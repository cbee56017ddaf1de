package tests

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// longRun is the cap on the time of one run.
const longRun = 10 * time.Minute

// executeLong runs the workflow "flow" to its end, and logs what that took.
func executeLong(t *testing.T, s *harness.Server, input int) harness.Run {
	t.Helper()
	began := time.Now()
	run := s.StartRun("flow", strconv.Itoa(input))
	for run.FinishedAt.IsZero() {
		require.Less(t, time.Since(began), longRun, "the run did not end")
		run = s.Get("/v1/runs/" + run.ID + "/result?wait=10").Run()
	}
	peak := regexp.MustCompile(`VmHWM:\s*(.*)`).FindStringSubmatch(procFile(t, s, "status"))[1]
	t.Logf("input %d: %s in %s, peak memory so far %s", input, run.Status, time.Since(began).Round(time.Millisecond), peak)
	return run
}

func procFile(t *testing.T, s *harness.Server, name string) string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", s.PID(), name))
	require.NoError(t, err)
	return string(text)
}

// processorSeconds is the user and system time that the server has had.
func processorSeconds(t *testing.T, s *harness.Server) float64 {
	stat := procFile(t, s, "stat")
	var user, system float64
	_, err := fmt.Sscan(strings.Join(strings.Fields(stat[strings.LastIndexByte(stat, ')'):])[12:14], " "), &user, &system)
	require.NoError(t, err)
	return (user + system) / 100
}

// The cases go one after another, so that each has the machine to itself.
func TestTheLargeLimitsHoldAtTheirDefaults(t *testing.T) {
	if harness.Setting(t, "SATAY_TEST_LIMITS", 0) == 0 {
		t.Skip(`this test takes minutes; "make limits" runs it`)
	}
	// A harness.Handler would keep every request.
	one := httptest.NewServer(harness.OK("1"))
	t.Cleanup(one.Close)
	start := func(t *testing.T, body string) *harness.Server {
		s := cappedServer(t)
		s.PutTask("one", one.URL, `"timeout":600`)
		s.PutWorkflow("flow", script(body))
		return s
	}

	t.Run("events", func(t *testing.T) {
		// The run has two events of its own, three for each call, and one for each timer, none of which fires.
		s := start(t, `
			for (let n = 2 + 3 * 4 * 83333; n < input; n++) ctx.sleep(3600);
			for (let map = 0; map < 4; map++) {
				await ctx.map(tasks.one, Array(83333).keys(), { key: (n) => map + ":" + n, concurrency: 128 });
			}`)
		requireLast := func(run harness.Run, eventType string) {
			var page struct{ Events harness.Journal }
			s.Get("/v1/runs/" + run.ID + "/events?after=999999").Expect(http.StatusOK).Decode(&page)
			require.Equal(t, []string{eventType}, page.Events.Types())
		}

		fits := executeLong(t, s, 1_000_000)
		requireResult(t, "null", fits)
		requireLast(fits, "WorkflowCompleted")

		tooLong := executeLong(t, s, 1_000_001)
		requireFailure(t, "LimitExceededError", tooLong, "--max-events")
		requireLast(tooLong, "WorkflowFailed")
	})

	t.Run("map items", func(t *testing.T) {
		s := start(t, `
			const ones = await ctx.map(tasks.one, Array(input).keys(), { key: String, concurrency: 128 });
			return ones.reduce((sum, one) => sum + one);`)

		tooWide := executeLong(t, s, 100_001)
		requireFailure(t, "LimitExceededError", tooWide, "--max-map-items")
		require.Empty(t, s.Events(tooWide.ID).Of("TaskScheduled"))

		requireResult(t, "100000", executeLong(t, s, 100_000))
	})

	t.Run("script memory", func(t *testing.T) {
		// The mebibytes are written to, and held across calls.
		s := start(t, `
			const held = [];
			while (held.length < input) { held.push(new Uint8Array(2 ** 20).fill(1)); await tasks.one(); }
			return held.length;`)

		requireResult(t, "254", executeLong(t, s, 254))
		requireFailure(t, "LimitExceededError", executeLong(t, s, 257), "--max-script-memory")
	})

	t.Run("script time", func(t *testing.T) {
		// Workflow code cannot tell the time, so each loop's length is aimed by the time that the last one took.
		const limit, margin = 5, 0.5
		s := start(t, `for (let i = 0; i < input; i++) for (let j = 0; j < 1000; j++);`)
		timed := func(turns int) (harness.Run, float64) {
			before := processorSeconds(t, s)
			run := executeLong(t, s, turns)
			seconds := processorSeconds(t, s) - before
			t.Logf("that was %.2f s of processor time", seconds)
			return run, seconds
		}

		endless, seconds := timed(1 << 30)
		requireFailure(t, "LimitExceededError", endless, "--script-timeout")
		require.InDelta(t, limit, seconds, margin)

		for turns, tries := 5000, 0; ; tries++ {
			require.Less(t, tries, 20, "no loop of nearly the limit completed")
			run, seconds := timed(turns)
			if run.Status == "completed" && seconds > limit-margin {
				return
			}
			turns = int(float64(turns) * (limit - margin/2) / max(seconds, 0.1))
		}
	})
}
