package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"
)

const (
	hungQueue = 10_000
	// hungSlots is how many requests a task with no concurrency has open on a node. Only calls beyond them queue.
	hungSlots = 256
	// gaugePoll matches how long the service keeps one reading of its backlog.
	gaugePoll = time.Second
)

// hung is W3 with one client, first alone and then beside many calls that are queued for a handler that never answers.
//
// The 10,000 queued calls are another task's. /metrics must show exactly that queue before and after. The figure is the
// ratio of the two p50s.
var hung = scenario{
	name: "hung",
	systems: []system{withFlags(sataySQLite, func(*rig) []string {
		return []string{"--shutdown-grace", "1ms"} // The hung requests would use up any grace.
	})},
	measure: measureHung,
	rows: []row{
		{title: "calls queued for the hung handler", figure: "queued", format: "%.0f"},
		{title: "another task's p50, as usual", figure: "usual", format: "%.2f ms"},
		{title: "its p50 beside the queue", figure: "beside", format: "%.2f ms"},
		{title: "ratio", figure: "ratio", format: "%.2f", target: under(2)},
	},
}

func measureHung(ctx context.Context, r *rig, svc *service) (figures, error) {
	usual, err := medianW3(ctx, r, svc)
	if err != nil {
		return nil, err
	}
	queued := r.size(hungQueue)
	if err := queueForHungHandler(ctx, r, svc.api, queued); err != nil {
		return nil, err
	}
	beside, err := medianW3(ctx, r, svc)
	if err != nil {
		return nil, err
	}
	measured := figures{"queued": float64(queued), "usual": usual, "beside": beside, "ratio": beside / usual}
	return measured, awaitQueue(ctx, svc.api, queued)
}

func medianW3(ctx context.Context, r *rig, svc *service) (ms float64, err error) {
	if _, err := loadW3(ctx, r, svc, 1, r.warmUp); err != nil {
		return 0, err
	}
	l, err := loadW3(ctx, r, svc, 1, r.duration)
	if err != nil {
		return 0, err
	}
	return milliseconds(l.percentile(50)), nil
}

func queueForHungHandler(ctx context.Context, r *rig, api *client, queued int) error {
	err := errors.Join(
		api.do(ctx, http.MethodPut, "/v1/tasks/hung", map[string]any{"url": r.handler.url + "/hang", "timeout": 3600}, nil),
		api.putWorkflow(ctx, "hung", `export default (input, { tasks }) => tasks.hung(input);`),
	)
	if err != nil {
		return err
	}
	err = forEach(ctx, hungSlots+queued, func(ctx context.Context, n int) error {
		return api.do(ctx, http.MethodPost, "/v1/runs", startRequest{Workflow: "hung", Input: counter{n}}, nil)
	})
	if err != nil {
		return err
	}
	return awaitQueue(ctx, api, queued)
}

// awaitQueue returns once the service reports exactly that many queued calls.
func awaitQueue(ctx context.Context, api *client, want int) error {
	for tries := 1; ; tries++ {
		got, err := api.gauge(ctx, `satay_queued_calls{task="hung"}`)
		if err == nil && int(got) == want {
			return nil
		}
		if tries == 10 {
			return errors.Join(err, fmt.Errorf("%.0f calls are queued, not %d", got, want))
		}
		time.Sleep(gaugePoll)
	}
}
