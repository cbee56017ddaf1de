package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"
)

const liveRuns = 10_000

const dunningSource = `export default async function ({ n }, { tasks, waitForEvent }) {
  await tasks.now({ n });
  await waitForEvent("paid", { timeout: 30 * 24 * 60 * 60 });
  return tasks.now({ n, cents: %d });
}
`

// live is bulk requests on runs that wait, beside a bystander that starts one W3 after another.
var live = scenario{
	name: "live", once: true, measure: measureLive,
	systems: []system{sataySQLite}, optional: []system{satayPostgres},
	rows: []row{
		{title: "runs", figure: "runs", format: "%.0f"},
		{title: "time for as many of W3", figure: "w3", format: "%.1f s"},
		{title: "time to check them", figure: "check", format: "%.1f s"},
		{title: "time to upgrade them", figure: "upgrade", format: "%.1f s"},
		{title: "upgrading, over W3", figure: "ratio", format: "%.2f", target: atMost(1)},
		{title: "time to pause them", figure: "pause", format: "%.1f s"},
		{title: "time to cancel them", figure: "cancel", format: "%.1f s"},
		{title: "slowest W3 during the check", figure: "slowest/check", format: "%.0f ms"},
		{title: "slowest W3 during the upgrade", figure: "slowest/upgrade", format: "%.0f ms"},
	},
}

func measureLive(ctx context.Context, r *rig, svc *service) (figures, error) {
	api, runs, mended := svc.api, r.size(liveRuns), fmt.Sprintf(dunningSource, 4200)
	began := time.Now()
	if err := forEachOf(ctx, 64, runs, svc.checkedW3); err != nil {
		return nil, err
	}
	measured := figures{"runs": float64(runs), "w3": time.Since(began).Seconds()}
	err := errors.Join(
		api.putTask(ctx, "now", r.handler.url+"/now"), api.putWorkflow(ctx, "dunning", fmt.Sprintf(dunningSource, 420)),
		api.startMany(ctx, "dunning", runs), api.putWorkflow(ctx, "dunning", mended),
	)
	if err != nil {
		return nil, err
	}
	all := map[string]any{"filter": map[string]string{"workflow": "dunning"}}
	for _, request := range []struct {
		figure, path string
		body         any
	}{
		{"check", "/v1/workflows/dunning/check", map[string]any{"source": mended, "limit": runs}},
		{"upgrade", "/v1/upgrades", all}, {"pause", "/v1/pauses", all}, {"cancel", "/v1/cancellations", all},
	} {
		var (
			report struct {
				Runs []struct{ Verdict, Outcome string }
			}
			bystander sync.WaitGroup
			longest   time.Duration
			hindered  error
		)
		done := make(chan struct{})
		bystander.Go(func() {
			longest, hindered = slowest(ctx, done, func(ctx context.Context) (time.Time, error) {
				return time.Now(), svc.checkedW3(ctx, 0)
			})
		})
		began := time.Now()
		err := api.do(ctx, http.MethodPost, request.path, request.body, &report)
		measured[request.figure] = time.Since(began).Seconds()
		close(done)
		bystander.Wait()
		if err := errors.Join(err, hindered); err != nil {
			return nil, err
		}
		right := 0
		for _, run := range report.Runs {
			if run.Verdict == "same" || run.Outcome != "" && run.Outcome != "refused" && run.Outcome != "unchanged" {
				right++
			}
		}
		if measured["slowest/"+request.figure] = milliseconds(longest); right != runs {
			return nil, fmt.Errorf("%s dealt with %d runs, not %d", request.path, right, runs)
		}
	}
	measured["ratio"] = measured["upgrade"] / measured["w3"]
	return measured, nil
}
