package main

import (
	"context"
	"fmt"
	"time"
)

const (
	growthSmall  = 1_000
	growthFactor = 10
)

// growthRows report what measureGrowth measures. unit is what a run has many of.
func growthRows(unit string) []row {
	return []row{
		{title: "small run: " + unit, figure: "size/small", format: "%.0f"},
		{title: "small run: time", figure: "time/small", format: "%.0f ms"},
		{title: "large run: " + unit, figure: "size/large", format: "%.0f"},
		{title: "large run: time", figure: "time/large", format: "%.0f ms"},
		{title: "large over small", figure: "ratio", format: "%.1f"},
	}
}

// measureGrowth compares a run with one ten times its size. timed makes a run, checks it, and says how long it took.
func measureGrowth(
	ctx context.Context, r *rig, timed func(ctx context.Context, size int) (time.Duration, error),
) (figures, error) {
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
		measured["size/"+step.name], measured["time/"+step.name] = float64(step.size), milliseconds(took)
	}
	measured["ratio"] = measured["time/large"] / measured["time/small"]
	return measured, nil
}
