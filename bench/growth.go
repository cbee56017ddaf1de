package main

import (
	"context"
	"fmt"
	"time"
)

const (
	growthSmall  = 1_000
	growthFactor = 10
	growthTarget = 12
)

// growthScenario reports what measureGrowth measures. unit is what there is ten times as much of.
//
// Such a scenario does its work at a size of 1,000 and then of 10,000, after an unmeasured 1,000. Ten times the work
// may cost at most twelve times the time and the memory. Memory added is the service's peak resident size, less its
// size before the first run. It includes what any first run costs, so its ratio is well below 10 until the work
// outweighs that.
func growthScenario(name, unit string, measure measureFunc) scenario {
	return scenario{
		name: name, group: "scale", systems: []system{sataySQLite}, optional: []system{satayPostgres}, measure: measure,
		rows: []row{
			{title: "small: " + unit, figure: "size/small", format: "%.0f"},
			{title: "small: time", figure: "time/small", format: "%.0f ms"},
			{title: "small: memory added", figure: "memory/small", format: "%.1f MiB"},
			{title: "large: " + unit, figure: "size/large", format: "%.0f"},
			{title: "large: time", figure: "time/large", format: "%.0f ms"},
			{title: "large: memory added", figure: "memory/large", format: "%.1f MiB"},
			{title: "time, large over small", figure: "time", format: "%.1f", target: atMost(growthTarget)},
			{title: "memory, large over small", figure: "memory", format: "%.1f", target: atMost(growthTarget)},
		},
	}
}

// measureGrowth compares some work with ten times as much. timed does it, checks it, and says how long it took.
func measureGrowth(
	ctx context.Context, r *rig, svc *service, timed func(ctx context.Context, size int) (time.Duration, error),
) (figures, error) {
	if err := svc.resetPeak(); err != nil {
		return nil, err
	}
	atRest, err := svc.peakMiB()
	if err != nil {
		return nil, err
	}
	small := r.size(growthSmall)
	measured := figures{}
	// A cold start would slow the small run, and so flatter the ratio.
	for _, step := range []struct {
		name string
		size int
	}{{"warm-up", small}, {"small", small}, {"large", small * growthFactor}} {
		took, err := timed(ctx, step.size)
		if err != nil {
			return nil, fmt.Errorf("the %s run: %w", step.name, err)
		}
		peak, err := svc.peakMiB()
		if err != nil {
			return nil, err
		}
		measured["size/"+step.name], measured["time/"+step.name] = float64(step.size), milliseconds(took)
		measured["memory/"+step.name] = peak - atRest
	}
	for _, figure := range []string{"time", "memory"} {
		measured[figure] = measured[figure+"/large"] / measured[figure+"/small"]
	}
	return measured, nil
}
