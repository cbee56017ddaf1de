package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/satay-go/satay/bench/wire"
)

const (
	laneCount   = 10_000
	queuedCount = 100_000
)

// lanes is W3 with limits on each of many lanes, beside plain W3 on the same service.
var lanes = scenario{
	name: "lanes", systems: []system{sataySQLite}, optional: []system{satayPostgres}, measure: measureLanes,
	rows: []row{
		{title: "plain W3: runs/s", figure: "rate/w3", format: "%.0f"},
		{title: "one run at a time in each lane: of plain W3", figure: "runs", format: "%.2f", target: atLeast(0.7)},
		{title: "one call at a time in each lane: of plain W3", figure: "calls", format: "%.2f", target: atLeast(0.7)},
		{title: "idle service: CPU, before any lane", figure: "idle/before", format: "%.1f ms/s"},
		{title: "idle service: CPU, after all those lanes", figure: "idle/after", format: "%.1f ms/s"},
	},
}

// fullLane is W3 in lanes, before and after one other lane of its workflow gets a long queue.
var fullLane = scenario{
	name: "backlog", systems: []system{sataySQLite}, optional: []system{satayPostgres}, once: true,
	measure: measureFullLane,
	rows: []row{
		{title: "runs queued in one lane", figure: "queued", format: "%.0f"},
		{title: "other lanes, before: runs/s", figure: "before", format: "%.0f"},
		{title: "other lanes, beside the queue: of that", figure: "beside", format: "%.2f", target: atLeast(0.9)},
		{title: "idle service: CPU, with the queue", figure: "idle", format: "%.1f ms/s"},
		{title: "GET /v1/queues", figure: "queues", format: "%.0f ms"},
	},
}

// inLanes defines W3 as "runs", with a limit on each lane's runs, and as "calls", with one on each lane's calls. A
// run's padding is its lane, and one whose counter is negative never ends.
func inLanes(ctx context.Context, r *rig, api *client) error {
	const (
		head  = `export default async (input, { tasks, waitForEvent }) => input.n < 0 ? waitForEvent("never") : `
		calls = `tasks.%[1]s(await tasks.%[1]s(await tasks.%[1]s(input)))`
	)
	limited := func(member, value string) map[string]any {
		return map[string]any{member: value, "lane": "{pad}", "lane_concurrency": 1}
	}
	return errors.Join(
		api.do(ctx, http.MethodPut, "/v1/workflows/runs", limited("source", head+fmt.Sprintf(calls, "increment")), nil),
		api.do(ctx, http.MethodPut, "/v1/tasks/limited", limited("url", r.incrementURL()), nil),
		api.putWorkflow(ctx, "calls", head+fmt.Sprintf(calls, "limited")),
	)
}

// rateInLanes gives the runs a second of a workflow whose starts go round all the lanes.
func rateInLanes(ctx context.Context, r *rig, svc *service, workflow string) (float64, error) {
	run := func(ctx context.Context, n int) error {
		return svc.expect(ctx, workflow, wire.Value{N: n, Pad: fmt.Sprint("customer-", n%laneCount)}, w3Calls)
	}
	if _, err := closedLoop(ctx, 64, r.warmUp, run); err != nil {
		return 0, err
	}
	l, err := r.countW3Calls(ctx, func() (load, error) { return closedLoop(ctx, 64, r.duration, run) })
	return l.perSecond(), err
}

// idleCPU gives the milliseconds of processor time that a service with nothing to do uses in a second.
func idleCPU(r *rig, svc *service) float64 {
	time.Sleep(r.idle)
	before := svc.nodesCPU()
	time.Sleep(r.duration)
	return milliseconds(svc.nodesCPU()-before) / r.duration.Seconds()
}

func measureLanes(ctx context.Context, r *rig, svc *service) (figures, error) {
	err := inLanes(ctx, r, svc.api)
	measured := figures{"idle/before": idleCPU(r, svc)}
	for _, workflow := range []string{"w3", "runs", "calls"} {
		if err == nil {
			measured["rate/"+workflow], err = rateInLanes(ctx, r, svc, workflow)
			measured[workflow] = measured["rate/"+workflow] / measured["rate/w3"]
		}
	}
	measured["idle/after"] = idleCPU(r, svc)
	return measured, err
}

func measureFullLane(ctx context.Context, r *rig, svc *service) (figures, error) {
	api, queued := svc.api, r.size(queuedCount)
	if err := inLanes(ctx, r, api); err != nil {
		return nil, err
	}
	before, err := rateInLanes(ctx, r, svc, "runs")
	if err == nil {
		err = forEach(ctx, 1+queued, func(ctx context.Context, _ int) error {
			_, err := api.start(ctx, "runs", wire.Value{N: -1, Pad: "full"})
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	var list struct{ Queues []struct{ Backlog int } }
	began := time.Now()
	if err := api.do(ctx, http.MethodGet, "/v1/queues", nil, &list); err != nil {
		return nil, err
	}
	measured := figures{"queued": float64(queued), "before": before, "queues": milliseconds(time.Since(began))}
	if len(list.Queues) != 1 || list.Queues[0].Backlog != queued {
		return nil, fmt.Errorf("the queues are %+v, and not one of %d runs", list.Queues, queued)
	}
	measured["idle"] = idleCPU(r, svc)
	beside, err := rateInLanes(ctx, r, svc, "runs")
	measured["beside"] = beside / before
	return measured, err
}
