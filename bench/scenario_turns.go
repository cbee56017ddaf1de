package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	dueTimerRuns    = 20_000
	loopingChildren = 200
	// probePause keeps the probes from being a load of their own, and probeLimit is the most that one is counted as.
	probePause = 50 * time.Millisecond
	probeLimit = 20 * time.Second
)

const (
	nappingSource = `export default async function (input, { sleep, tasks }) {
  await sleep(3600);
  return tasks.increment(input);
}
`
	loopSource  = `export default () => { for (;;); };`
	loopsSource = `export default ({ n }, { workflows }) =>
  Promise.allSettled(Array.from({ length: n }, () => workflows.loop()));
`
	parentSource = `export default (input, { workflows }) => workflows.w3(input);`
)

// dueTimers has the timers of many runs of one workflow come due at one instant, while other workflows are used.
//
// 20,000 runs sleep until the same instant of the manual clock, and then make a call. Meanwhile events are sent, one at
// a time, to runs of another workflow. Every run must get the right result.
var dueTimers = onManualClock(overloadScenario("timers", measureDueTimers, append([]row{
	{title: "timers due at once", figure: "timers", format: "%.0f"},
	{title: "time until all have fired", figure: "time", format: "%.1f s"},
	{title: "slowest event to another workflow", figure: "event", format: "%.0f ms", target: under(1000)},
}, bystanderRows(besideTroubleMs)...)))

// endlessLoops has many children whose code never waits, while other workflows are used.
//
// A run starts 200 such children. For 4 seconds, runs of other workflows are cancelled, and others run W3 as a child.
// One that takes 20 seconds is given up. Each cancel must end its run, and each result must be right.
var endlessLoops = overloadScenario("loops", measureEndlessLoops, []row{
	{title: "children that loop for ever", figure: "children", format: "%.0f"},
	{title: "slowest cancel of another workflow's run", figure: "cancel", format: "%.0f ms", target: under(1000)},
	{title: "slowest run of another workflow, with a child", figure: "child", format: "%.0f ms", target: under(1000)},
})

func onManualClock(s scenario) scenario {
	manual := func(*rig) []string { return []string{"--clock", "manual"} }
	s.systems, s.optional = []system{withFlags(s.systems[0], manual)}, []system{withFlags(s.optional[0], manual)}
	return s
}

func measureDueTimers(ctx context.Context, r *rig, svc *service) (figures, error) {
	api, timers := svc.api, r.size(dueTimerRuns)
	err := errors.Join(api.putWorkflow(ctx, "napping", nappingSource), api.putWorkflow(ctx, "waiting", waitingSource))
	if err == nil {
		err = api.startMany(ctx, "napping", timers)
	}
	if err != nil {
		return nil, err
	}
	var took, event time.Duration
	measured, err := amongBystanders(ctx, r, svc, func(ctx context.Context) error {
		began, fired := time.Now(), make(chan struct{})
		var (
			probing  sync.WaitGroup
			probeErr error
		)
		probing.Go(func() { event, probeErr = slowest(ctx, fired, api.probeEvent) })
		// The extra second makes the probes' events due after the timers, as they would be on the real clock.
		err := api.do(ctx, http.MethodPost, "/v1/clock/advance", map[string]int{"seconds": 3601}, nil)
		took = time.Since(began)
		close(fired)
		probing.Wait()
		return errors.Join(err, probeErr)
	})
	if err != nil {
		return nil, err
	}
	measured["timers"], measured["time"], measured["event"] = float64(timers), took.Seconds(), milliseconds(event)
	return measured, forEach(ctx, timers, func(ctx context.Context, n int) error {
		return api.awaitN(ctx, nthRun(n), n+1)
	})
}

func measureEndlessLoops(ctx context.Context, r *rig, svc *service) (figures, error) {
	api, children := svc.api, r.size(loopingChildren)
	err := errors.Join(
		api.putWorkflow(ctx, "loop", loopSource), api.putWorkflow(ctx, "loops", loopsSource),
		api.putWorkflow(ctx, "waiting", waitingSource), api.putWorkflow(ctx, "parent", parentSource),
	)
	if err == nil {
		_, err = api.start(ctx, "loops", counter{children})
	}
	if err != nil {
		return nil, err
	}
	period, stop := context.WithTimeout(ctx, r.duration)
	defer stop()
	var (
		cancel, child time.Duration
		cancelErr     error
		probing       sync.WaitGroup
	)
	probing.Go(func() { cancel, cancelErr = slowest(ctx, period.Done(), api.probeCancel) })
	child, err = slowest(ctx, period.Done(), api.probeChild)
	probing.Wait()
	if err := errors.Join(err, cancelErr); err != nil {
		return nil, err
	}
	peak, err := svc.peakMiB()
	return figures{
		"children": float64(children), "cancel": milliseconds(cancel), "child": milliseconds(child), "peak": peak,
	}, err
}

// probe does something once, checks it, and says when the part of it that is timed began.
type probe func(context.Context) (began time.Time, err error)

// slowest repeats a probe until enough is closed, and returns the longest time that it took.
func slowest(ctx context.Context, enough <-chan struct{}, p probe) (time.Duration, error) {
	var times []time.Duration
	for more := true; more; more = !closed(enough) {
		time.Sleep(probePause)
		limited, cancel := context.WithTimeout(ctx, probeLimit)
		began, err := p(limited)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) {
			return probeLimit, nil
		} else if err != nil {
			return 0, err
		}
		times = append(times, time.Since(began))
	}
	return slices.Max(times), nil
}

// probeEvent times a waiting run from its event to its result.
func (c *client) probeEvent(ctx context.Context) (began time.Time, err error) {
	runID, err := c.start(ctx, "waiting", counter{1})
	if began = time.Now(); err == nil {
		err = c.release(ctx, runID)
	}
	if err == nil {
		err = c.awaitN(ctx, runID, 2)
	}
	return began, err
}

// probeCancel times the cancel of a waiting run.
func (c *client) probeCancel(ctx context.Context) (began time.Time, err error) {
	var run satayRun
	runID, err := c.start(ctx, "waiting", counter{1})
	if began = time.Now(); err == nil {
		err = c.do(ctx, http.MethodPost, "/v1/runs/"+runID+"/cancel", nil, &run)
	}
	if err == nil && run.Status != "cancelled" {
		err = fmt.Errorf("run %s is %s after its cancel", runID, run.Status)
	}
	return began, err
}

// probeChild times a run whose child is W3, from its start to its result.
func (c *client) probeChild(ctx context.Context) (began time.Time, err error) {
	began = time.Now()
	runID, out, err := c.execute(ctx, "parent", counter{1})
	if err == nil && out.N != 4 {
		err = fmt.Errorf("run %s gave %d, not 4", runID, out.N)
	}
	return began, err
}
