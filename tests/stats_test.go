package tests

import (
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
	"github.com/satay-go/satay/tests/manyruns"
	"github.com/satay-go/satay/tests/pgtest"
)

type statsWindow struct {
	FinishedAfter  string `json:"finished_after"`
	FinishedBefore string `json:"finished_before"`
	Ended          map[string]int
}

func (w *statsWindow) filter() string {
	return url.Values{"finished_after": {w.FinishedAfter}, "finished_before": {w.FinishedBefore}}.Encode()
}

type runStats struct {
	statsWindow
	Periods   []statsWindow
	Live      map[string]int
	Durations map[string]struct {
		Seconds float64
		RunID   string `json:"run_id"`
	}
	Failures []struct {
		Workflow   string
		ErrorType  string `json:"error_type"`
		Count      int
		NotRetried int `json:"not_retried"`
		Latest     harness.Run
	}
	Queues []struct {
		Kind, Name         string
		Backlog, Scheduled int
	}
}

// checkedStats holds each count to the list that it stands for. The query may name a workflow.
func checkedStats(t *testing.T, s *harness.Server, query string) (stats runStats) {
	t.Helper()
	s.Get("/v1/stats?" + query).Expect(200).Decode(&stats)
	for i, window := range append([]statsWindow{stats.statsWindow}, stats.Periods...) {
		for status, n := range window.Ended {
			if i == 0 || n > 0 {
				require.Len(t, s.Runs(query+"&status="+status+"&"+window.filter()), n, status)
			}
		}
	}
	for status, n := range stats.Live {
		require.Len(t, s.Runs(query+"&status="+status), n, status)
	}
	for _, group := range stats.Failures {
		filter := fmt.Sprintf("status=failed&workflow=%s&error_type=%s&%s", group.Workflow, group.ErrorType, stats.filter())
		require.Len(t, s.Runs(filter), group.Count)
		require.Len(t, s.Runs(filter+"&retried=false"), group.NotRetried)
	}
	for _, queue := range stats.Queues {
		if queue.Kind == "workflow" {
			require.Len(t, s.Runs("status=queued&workflow="+queue.Name), queue.Backlog+queue.Scheduled)
		}
	}
	return stats
}

func TestStatsAgreeWithTheListsAfterRetriesDeletionsAKillAndRetention(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock(), harness.Flags("--retention", "2h"))
	empty := checkedStats(t, s, "")
	require.Nil(t, empty.Durations)
	require.Len(t, empty.Periods, 49)

	s.PutWorkflow("nap", script(`await ctx.sleep(input);`))
	s.PutWorkflow("odd", script(`throw new RangeError("number " + input);`))
	naps := map[string]string{"short": "60", "long": "3600", "held": "9000", "on": "9000", "off": "9000"}
	for id, seconds := range naps {
		s.StartRun("nap", seconds, `"run_id":"`+id+`"`)
		s.AwaitStatus(id, "waiting")
	}
	s.StartRun("nap", "1", `"delay":9000`)
	s.Post("/v1/runs/held/pause", "{}").Expect(200)
	s.StartRun("nap", "1", `"delay":9000`, `"run_id":"held-in-queue"`)
	s.Post("/v1/runs/held-in-queue/pause", "{}").Expect(200)
	s.Cancel("off")
	s.Execute("odd", "1", `"run_id":"first"`)
	s.Retry("first", `"force":true`)
	s.Advance(60)
	s.Advance(3540)
	s.Execute("odd", "2")
	s.Execute("odd", "3", `"run_id":"deleted"`)
	s.Delete("/v1/runs/deleted").Expect(204)
	s.Kill()
	s.Restart()

	stats := checkedStats(t, s, "")
	require.Equal(t, map[string]int{"completed": 2, "failed": 3, "cancelled": 1}, stats.Ended)
	require.Equal(t, map[string]int{"queued": 1, "running": 0, "waiting": 1, "paused": 2}, stats.Live)
	require.Equal(t, "{60 short} {3600 long}", fmt.Sprint(stats.Durations["p50"], stats.Durations["max"]))
	require.Len(t, stats.Failures, 1)
	require.Equal(t, 2, stats.Failures[0].NotRetried)
	require.Equal(t, "number 2", stats.Failures[0].Latest.Error.Message)
	require.Len(t, stats.Queues, 1)

	odd := checkedStats(t, s, "workflow=odd")
	require.Equal(t, map[string]int{"completed": 0, "failed": 3, "cancelled": 0}, odd.Ended)
	require.Empty(t, odd.Queues)

	s.Advance(4000)
	require.Equal(t, map[string]int{"completed": 1, "failed": 1, "cancelled": 0}, checkedStats(t, s, "").Ended)

	s.Get("/v1/stats?finished_after=0001-01-01T00:00:00Z&finished_before=9999-12-31T00:00:00Z").Expect(200)
	for _, query := range []string{
		"finished_after=2030-01-01T00:00:00Z", "finished_before=0000-01-01T00:00:00Z", "finished_after=today", "workflow=",
	} {
		s.Get("/v1/stats?" + query).Problem(422)
	}
}

func TestATasksQueueLeadsToTheRunsThatAreInIt(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	h := harness.NewHandler(t)
	for _, task := range []string{"mail", "fax"} {
		s.PutTask(task, h.URL)
		s.Post("/v1/tasks/"+task+"/pause", "").Expect(200)
	}
	s.PutWorkflow("send", script(`await Promise.all(input.map((task) => ctx.tasks[task](1)));`))
	for _, run := range [][2]string{{"twice", `["mail","mail"]`}, {"other", `["fax"]`}, {"both", `["mail","fax"]`}} {
		s.StartRun("send", run[1], `"run_id":"`+run[0]+`"`)
		s.AwaitEvents(run[0], "TaskScheduled", 1)
	}
	for query, want := range map[string][]string{
		"queued_task=mail": {"both", "twice"},
		"queued_task=fax&workflow=send&status=running&status=waiting": {"both", "other"},
		"queued_task=mail&id=twi":                                     {"twice"},
		"queued_task=send":                                            nil,
	} {
		require.ElementsMatch(t, want, runIDs(s.Runs(query)), query)
	}
	s.Post("/v1/cancellations", `{"filter":{"queued_task":"fax"}}`).Expect(200)
	s.AwaitStatus("both", "cancelled")
	require.Equal(t, []string{"twice"}, runIDs(s.Runs("queued_task=mail")))
}

func TestNodesThatTallyOneStoreGiveTheSameStatsAcrossAKill(t *testing.T) {
	harness.Long(t)
	t.Parallel()
	database := newDatabase(t)
	options := []harness.Option{harness.Database(database), harness.Token("a-token-for-both-nodes-0123")}
	a, b := harness.Start(t, options...), harness.Start(t, options...)
	require.NoError(t, pgtest.Exec(database, manyruns.Ended("r", 3000, time.Now().Add(-2*time.Hour), time.Hour)))
	want := checkedStats(t, a, "")
	require.Equal(t, map[string]int{"completed": 2640, "failed": 300, "cancelled": 60}, want.Ended)
	harness.Until(t, "a node has made a tally", func() bool {
		return len(pgtest.Column[int64](t, database, `SELECT starts_at FROM tallies`)) > 0
	})
	a.Kill()
	require.Equal(t, want.Durations, checkedStats(t, b, "").Durations)
	b.Delete("/v1/runs/r100000010").Expect(204)
	a.Restart()
	require.Equal(t, 299, checkedStats(t, a, "").Ended["failed"])
}
