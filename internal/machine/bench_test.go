package machine_test

import (
	"fmt"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/recovery"
	"github.com/satay-go/satay/internal/script"
)

const longItems = "Array.from({length: input}, (_, i) => i)"

var (
	longWorkflows = []struct{ name, body string }{
		{"map", "await map(tasks.work, " + longItems + ", {key: (i) => i});"},
		{"wide", "await map(async (i) => tasks.work(i), " + longItems + ", {key: (i) => i, concurrency: Infinity});"},
		{"sleeps", "for (let i = 0; i < input; i++) await sleep(1);"},
	}
	longActions = []string{"run", "fork", "retry"}
)

// Allocations stand for work, as a busy machine does not change them. They are counted for the whole process, so this
// test is not parallel.
func TestTenTimesTheItemsTakeAboutTenTimesTheWork(t *testing.T) {
	sandbox := newSandbox(t)
	for _, w := range longWorkflows {
		short, long := longRun(t, sandbox, w.body, 200), longRun(t, sandbox, w.body, 2000)
		for _, action := range longActions {
			ratio := allocations(func() { long(action) }) / allocations(func() { short(action) })
			require.LessOrEqual(t, ratio, 12.0, "%s/%s", w.name, action)
		}
	}
}

// allocations is testing.AllocsPerRun without the call that warms up, which would double the test's time.
func allocations(f func()) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return float64(after.Mallocs - before.Mallocs)
}

// BenchmarkLongRuns shows that a run, and a fork or retry of it, costs about the same for each item at any size.
func BenchmarkLongRuns(b *testing.B) {
	for _, w := range longWorkflows {
		for _, action := range longActions {
			for _, size := range []int{1000, 10_000} {
				b.Run(fmt.Sprintf("%s/%s/%d", w.name, action, size), func(b *testing.B) {
					play := longRun(b, newSandbox(b), w.body, size)
					for b.Loop() {
						play(action)
					}
					b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/item")
				})
			}
		}
	}
}

// longRun completes a run of the given size, and returns a function that plays one of longActions on it to the end.
func longRun(t testing.TB, sandbox *script.Sandbox, body string, size int) (play func(action string)) {
	s := newService(t, sandbox)
	s.tasks["work"] = machine.Policy{}
	s.deploy("long", module("await tasks.work('first').catch(() => {});"+body))

	// The newest work is done first, so that results come in the worst order for reuse.
	var pending []input
	s.committed = func(r *run, step *machine.Ready) {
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
		require.NoError(t, err)
		for len(pending) > 0 {
			next := pending[len(pending)-1]
			pending = pending[:len(pending)-1]
			s.step(r, next)
		}
		require.Equal(t, journal.Completed, r.Status)
		clear(s.runs)
		s.order = nil
		return r
	}
	start := &machine.Start{Workflow: "long", Input: []byte(strconv.Itoa(size))}
	source := complete(s.start("source", start), nil)
	return func(action string) {
		switch action {
		case "run":
			complete(s.start("run", start), nil)
		case "fork":
			complete(s.fork("fork", source, recovery.Fork{Keep: len(source.events) / 2, ReuseResults: true}))
		case "retry":
			complete(s.retry("retry", source))
		}
	}
}
