package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"
)

const (
	parkedRuns = 100_000
	// wakeEvery is the spacing of the runs that are woken, so that they come from all over the store.
	wakeEvery = 200
)

const parkedSource = `export default async function ({ n }, { tasks, waitForEvent }) {
  const event = await waitForEvent("wake", { key: n, timeout: 30 * 24 * 60 * 60 });
  return { n: n + event.n, called: await tasks.now() };
}
`

// parked is many runs that wait for an event, a restart, and then events for some of them.
//
// 64 clients start 100,000 runs, each with a 30-day timeout. The service is killed and started again, and 1,000 of the
// runs are woken one at a time: half by their id, and half by type and key. None has been in memory since the restart.
// Each result is checked, and the other runs must still be waiting.
//
// Goroutines (go_goroutines in /metrics) and PSS are read after --idle, with the clients' connections closed, less
// their values before the first run. Time to ready is from starting the process on the killed one's store to a 200 from
// /readyz.
var parked = scenario{
	name:    "parked",
	systems: []system{sataySQLite},
	once:    true,
	measure: measureParked,
	rows: []row{
		{title: "runs parked", figure: "runs", format: "%.0f"},
		{title: "time to park them", figure: "park", format: "%.1f s"},
		{title: "goroutines added", figure: "goroutines", format: "%.0f"},
		{title: "PSS added", figure: "pss", format: "%.1f MiB"},
		{title: "after a kill: time to ready", figure: "ready", format: "%.0f ms"},
		{title: "after a kill: goroutines added", figure: "goroutines/restarted", format: "%.0f"},
		{title: "after a kill: PSS added", figure: "pss/restarted", format: "%.1f MiB"},
		{title: "event to a run, to handler: p50", figure: "p50/run", format: "%.2f ms"},
		{title: "event to a run, to handler: p99", figure: "p99/run", format: "%.2f ms"},
		{title: "event by key, to handler: p50", figure: "p50/key", format: "%.2f ms"},
		{title: "event by key, to handler: p99", figure: "p99/key", format: "%.2f ms"},
	},
}

func measureParked(ctx context.Context, r *rig, svc *service) (figures, error) {
	runs := r.size(parkedRuns)
	err := errors.Join(svc.api.putTask(ctx, "now", r.handler.url+"/now"), svc.api.putWorkflow(ctx, "parked", parkedSource))
	if err != nil {
		return nil, err
	}
	empty, err := footprintAtRest(ctx, r, svc)
	if err != nil {
		return nil, err
	}

	began := time.Now()
	if err := svc.api.startMany(ctx, "parked", runs); err != nil {
		return nil, err
	}
	measured := figures{"runs": float64(runs), "park": time.Since(began).Seconds()}
	full, err := footprintAtRest(ctx, r, svc)
	if err != nil {
		return nil, err
	}
	measured["goroutines"], measured["pss"] = full.goroutines-empty.goroutines, full.pss-empty.pss

	if err := svc.restart(ctx); err != nil {
		return nil, fmt.Errorf("restart: %w", err)
	}
	svc.api.url, measured["ready"] = svc.url, milliseconds(svc.readyIn)
	if full, err = footprintAtRest(ctx, r, svc); err != nil {
		return nil, err
	}
	measured["goroutines/restarted"], measured["pss/restarted"] = full.goroutines-empty.goroutines, full.pss-empty.pss

	woken, err := measureWaking(ctx, svc.api, runs, measured)
	if err != nil {
		return nil, err
	}
	return measured, expectWaiting(ctx, svc.api, runs-woken)
}

type footprint struct{ goroutines, pss float64 }

func footprintAtRest(ctx context.Context, r *rig, svc *service) (f footprint, err error) {
	// The service has a goroutine for each open connection, which is no cost of a parked run.
	svc.api.http.CloseIdleConnections()
	time.Sleep(r.idle)
	if f.pss, err = svc.pssMiB(); err != nil {
		return f, err
	}
	f.goroutines, err = svc.api.goroutines(ctx)
	return f, err
}

// measureWaking wakes runs one at a time, by each of the two routes in turn.
func measureWaking(ctx context.Context, api *client, runs int, measured figures) (woken int, err error) {
	latencies := map[string][]time.Duration{}
	for n := 0; n < runs; n, woken = n+wakeEvery/2, woken+1 {
		route, path := "key", "/v1/events"
		if n%wakeEvery == 0 {
			route, path = "run", "/v1/runs/"+nthRun(n)+"/events"
		}
		latency, err := wake(ctx, api, path, n)
		if err != nil {
			return 0, err
		}
		latencies[route] = append(latencies[route], latency)
	}
	for route, times := range latencies {
		slices.Sort(times)
		l := load{latencies: times}
		measured["p50/"+route], measured["p99/"+route] = milliseconds(l.percentile(50)), milliseconds(l.percentile(99))
	}
	return woken, nil
}

// wake times an event from before it is sent until the handler is called, by the clock that both processes read.
func wake(ctx context.Context, api *client, path string, n int) (time.Duration, error) {
	event := map[string]any{"event_type": "wake", "key": strconv.Itoa(n), "payload": counter{n + 1}}
	sent := time.Now()
	if err := api.do(ctx, http.MethodPost, path, event, nil); err != nil {
		return 0, err
	}
	var result struct {
		N      int
		Called time.Time
	}
	if err := api.await(ctx, nthRun(n), &result); err != nil {
		return 0, err
	}
	if result.N != 2*n+1 {
		return 0, fmt.Errorf("run %d gave %d, not %d", n, result.N, 2*n+1)
	}
	return result.Called.Sub(sent), nil
}

func expectWaiting(ctx context.Context, api *client, want int) error {
	const query = "status=waiting&limit=1000"
	for waiting, page := 0, query; ; {
		runs, cursor, err := api.list(ctx, page)
		waiting, page = waiting+len(runs), query+"&cursor="+cursor
		switch {
		case err != nil:
			return err
		case cursor != "":
		case waiting != want:
			return fmt.Errorf("%d runs are still waiting, not %d", waiting, want)
		default:
			return nil
		}
	}
}
