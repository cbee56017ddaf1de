package tests

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// loadCrons fire together, once a minute, which is as often as a cron can. A short load may end before they do.
var loadCrons = []string{"tick", "tock", "tack"}

const everyMinute = "* * * * *"

func (l *load) defineCrons() {
	l.firstInstants = map[string]time.Time{}
	for _, name := range loadCrons {
		l.node.PutWorkflow(name, script(`await tasks.add(0); return ctx.scheduledAt;`))
		l.firstInstants[name] = putCron(l.node, name, everyMinute, `"overlap":"allow"`).NextAt
	}
}

// checkCrons pauses the crons, and requires one run for each instant until then. Only an outage of a whole minute may
// skip an instant, and no test waits that long for the service. It returns the number of runs.
func (l *ledger) checkCrons() (runs int) {
	for name, first := range l.firstInstants {
		due := time.Now()
		harness.Until(l.t, name+" has caught up", func() bool { return getCron(l.node, name).NextAt.After(due) })
		putCron(l.node, name, everyMinute, `"overlap":"allow"`, `"paused":true`)
		paused := time.Now()

		var want, got []int64
		for _, run := range l.node.Runs("label=cron:" + name) {
			var instant time.Time
			require.NoError(l.t, json.Unmarshal(l.follow(run.ID).Result, &instant), "%+v", run)
			require.False(l.t, run.CreatedAt.Before(instant), "run %s began before its instant", run.ID)
			got = append(got, instant.Unix())
		}
		slices.Sort(got)
		// An instant that came while the cron was being paused may have fired or not.
		for at := first; !at.After(due) || at.Before(paused) && len(want) < len(got); at = at.Add(time.Minute) {
			want = append(want, at.Unix())
		}
		require.Equal(l.t, want, got, "the instants of %s", name)
		runs += len(got)
	}
	return runs
}
