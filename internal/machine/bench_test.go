package machine_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
)

// BenchmarkLongRuns shows that a run, and a fork or retry of it, costs about the same for each item at any size.
func BenchmarkLongRuns(b *testing.B) {
	const items = "Array.from({length: input}, (_, i) => i)"
	for _, w := range []struct{ name, body string }{
		{"map", "await map(tasks.work, " + items + ", {key: (i) => i});"},
		{"wide", "await map(async (i) => tasks.work(i), " + items + ", {key: (i) => i, concurrency: Infinity});"},
		{"sleeps", "for (let i = 0; i < input; i++) await sleep(1);"},
	} {
		for _, action := range []string{"run", "fork", "retry"} {
			for _, size := range []int{1000, 10_000} {
				b.Run(fmt.Sprintf("%s/%s/%d", w.name, action, size), func(b *testing.B) {
					benchmarkLongRun(b, w.body, action, size)
				})
			}
		}
	}
}

func benchmarkLongRun(b *testing.B, body, action string, size int) {
	s := newService(b, newSandbox(b))
	s.tasks["work"] = machine.Policy{}
	s.deploy("long", module("await tasks.work('first').catch(() => {});"+body))

	// The newest work is done first, so that results come in the worst order for reuse.
	var pending []input
	s.committed = func(r *run, step *machine.Step) {
		for _, attempt := range step.Attempts {
			outcome := &journal.Outcome{Result: attempt.Body}
			if string(attempt.Body) == `"first"` {
				outcome.Error = journal.Errorf("Down", "so that a retry starts here")
			}
			pending = append(pending, s.finish(r, attempt, outcome))
		}
		for _, work := range step.Put {
			if work.State == journal.WorkTimer {
				s.now = s.now.Add(time.Second)
				pending = append(pending, s.wake(r, work.Item))
			}
		}
	}
	complete := func(r *run, err error) *run {
		require.NoError(b, err)
		for len(pending) > 0 {
			next := pending[len(pending)-1]
			pending = pending[:len(pending)-1]
			s.step(r, next)
		}
		require.Equal(b, journal.Completed, r.Status)
		clear(s.runs)
		s.order = nil
		return r
	}
	start := &machine.Start{Workflow: "long", Input: []byte(strconv.Itoa(size))}
	source := complete(s.start("source", start), nil)
	for b.Loop() {
		switch action {
		case "run":
			complete(s.start("run", start), nil)
		case "fork":
			complete(s.fork("fork", source, machine.Fork{Keep: len(source.events) / 2, ReuseResults: true}))
		case "retry":
			complete(s.retry("retry", source))
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/item")
}
