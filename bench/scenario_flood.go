package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/satay-go/satay/bench/wire"
)

const (
	floodFactor = 10
	// floodCalls makes a run costly enough that this process, on the same cores, can offer ten times what is served.
	floodCalls = 50
)

var floodSource = fmt.Sprintf(`export default async function (value, { tasks }) {
  for (let i = 0; i < %d; i++) value = await tasks.increment(value);
  return value;
}
`, floodCalls)

// flood offers ten times the runs that the service can finish, from clients that do not back off.
//
// 64 clients first find how many runs a second the service can finish. Ten times as many are then started for 8
// seconds. At most 8,192 requests are open at once, and one that is held up counts from when it was due. A run has 50
// calls, so that the load generator can offer that many on the same cores.
//
// Every start must be acknowledged, or refused with 429 or 503 and Retry-After. Every acknowledged run must finish with
// the right result, and the handler must see no call of a refused one.
var flood = overloadScenario("flood", measureFlood, []row{
	{title: "runs/s that it can serve", figure: "capacity", format: "%.0f"},
	{title: "starts/s due", figure: "offered", format: "%.0f"},
	{title: "starts/s answered", figure: "rate", format: "%.0f"},
	{title: "time to an answer: p99", figure: "p99", format: "%.0f ms"},
	{title: "starts shed", figure: "shed", format: "%.0f", target: atLeast(1)},
	{title: "starts acknowledged, and finished", figure: "acknowledged", format: "%.0f"},
	{title: "runs/s finished, over what it can serve", figure: "kept", format: "%.2f", target: atLeast(0.8)},
	{title: "time to finish them after the flood", figure: "drain", format: "%.1f s"},
})

func measureFlood(ctx context.Context, r *rig, svc *service) (figures, error) {
	if err := svc.api.putWorkflow(ctx, "flood", floodSource); err != nil {
		return nil, err
	}
	served, err := closedLoop(ctx, r.size(64), r.duration, func(ctx context.Context, n int) error {
		return svc.expect(ctx, "flood", wire.Value{N: n}, floodCalls)
	})
	if err != nil {
		return nil, err
	}
	callsBefore, err := r.handlerCalls(ctx)
	if err != nil {
		return nil, err
	}

	began, offered := time.Now(), floodFactor*served.perSecond()
	answered, acknowledged, err := offerStarts(ctx, svc.api, offered, 2*r.duration)
	if err != nil {
		return nil, err
	}
	if err := svc.api.rest(ctx); err != nil {
		return nil, err
	}
	took := time.Since(began)
	err = forEach(ctx, len(acknowledged), func(ctx context.Context, i int) error {
		return svc.api.awaitN(ctx, acknowledged[i].runID, acknowledged[i].n+floodCalls)
	})
	if err != nil {
		return nil, err
	}
	// More calls than these would mean that a start was refused and ran all the same.
	calls, err := r.handlerCalls(ctx)
	if err != nil {
		return nil, err
	}
	if calls-callsBefore != floodCalls*len(acknowledged) {
		return nil, fmt.Errorf("the handler saw %d calls for %d acknowledged runs", calls-callsBefore, len(acknowledged))
	}

	measured, runs := answered.figures(), float64(len(acknowledged))
	measured["capacity"], measured["offered"] = served.perSecond(), offered
	measured["acknowledged"], measured["shed"] = runs, float64(len(answered.latencies))-runs
	measured["kept"], measured["drain"] = runs/took.Seconds()/served.perSecond(), (took - answered.elapsed).Seconds()
	measured["peak"], err = svc.peakMiB()
	return measured, err
}

type acknowledgement struct {
	runID string
	n     int
}

// offerStarts fails on any answer but an acknowledgement or a proper refusal.
func offerStarts(
	ctx context.Context, api *client, perSecond float64, duration time.Duration,
) (answered load, acknowledged []acknowledgement, err error) {
	var mu sync.Mutex
	answered, err = openLoop(ctx, perSecond, duration, func(ctx context.Context, n int) error {
		runID, outcome := api.start(ctx, "flood", counter{n})
		if outcome == nil {
			mu.Lock()
			defer mu.Unlock()
			acknowledged = append(acknowledged, acknowledgement{runID, n})
		}
		_, _, err := shed(outcome)
		return err
	})
	return answered, acknowledged, err
}
