package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

const outageRuns = 3_000

const outageSource = `export default async function (input, { tasks }) {
  return tasks.increment(await tasks.fragile(await tasks.increment(input)));
}
`

// outage is many runs that fail at the second of three calls, and one bulk retry once that handler is back.
//
// 3,000 runs fail because a handler answers 503, and the task is then pointed at a working one. One list call must find
// them all, and one bulk retry must complete them all, each with the right result. The handler must see exactly two
// more calls for each run, so no completed call was repeated. Both of the retry's times count from when its request was
// sent.
var outage = scenario{
	name:    "outage",
	systems: []system{sataySQLite},
	measure: measureOutage,
	rows: []row{
		{title: "runs failed", figure: "runs", format: "%.0f"},
		{title: "one list call finds them", figure: "list", format: "%.0f ms"},
		{title: "one bulk retry answers", figure: "answered", format: "%.0f ms"},
		{title: "every retry has completed", figure: "completed", format: "%.0f ms"},
	},
}

type retriedRun struct {
	RunID     string `json:"run_id"`
	RetriedAs string `json:"retried_as"`
}

func measureOutage(ctx context.Context, r *rig, svc *service) (figures, error) {
	api, runs := svc.api, r.size(outageRuns)
	err := errors.Join(api.putTask(ctx, "fragile", r.handler.url+"/down"), api.putWorkflow(ctx, "outage", outageSource))
	if err != nil {
		return nil, err
	}
	if err := r.expectCalls(ctx, runs, func() error { return api.startMany(ctx, "outage", runs) }); err != nil {
		return nil, err
	}
	if err := api.putTask(ctx, "fragile", r.incrementURL()); err != nil {
		return nil, err
	}

	began := time.Now()
	failed, _, err := api.list(ctx, "status=failed&error_type=HTTPError&retried=false&limit="+strconv.Itoa(runs))
	if err != nil {
		return nil, err
	}
	measured := figures{"runs": float64(runs), "list": milliseconds(time.Since(began))}

	var report struct{ Runs []retriedRun }
	filter := map[string]any{"status": "failed", "error_type": "HTTPError", "retried": false}
	// Two calls are left in each run. A third would be its first call again.
	err = r.expectCalls(ctx, 2*runs, func() error {
		began := time.Now()
		err := api.do(ctx, http.MethodPost, "/v1/retries", map[string]any{"filter": filter, "limit": runs}, &report)
		if err != nil {
			return err
		}
		measured["answered"] = milliseconds(time.Since(began))
		err = api.rest(ctx)
		measured["completed"] = milliseconds(time.Since(began))
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(failed) != runs || len(report.Runs) != runs {
		return nil, fmt.Errorf("of %d runs, %d were listed and %d retried", runs, len(failed), len(report.Runs))
	}
	return measured, forEach(ctx, runs, func(ctx context.Context, i int) error {
		return checkRetry(ctx, api, report.Runs[i])
	})
}

func checkRetry(ctx context.Context, api *client, retried retriedRun) error {
	var result counter
	if err := api.await(ctx, retried.RetriedAs, &result); err != nil {
		return fmt.Errorf("the retry of %s: %w", retried.RunID, err)
	}
	if retried.RunID != nthRun(result.N-3) {
		return fmt.Errorf("the retry of %s gave %d, not its input plus 3", retried.RunID, result.N)
	}
	return nil
}
