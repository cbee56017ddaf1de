package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// retentionPeriods is how many retentions the load lasts. Nothing expires in the first.
const retentionPeriods = 4

var sqliteRetaining, postgresRetaining = retaining(sataySQLite), retaining(satayPostgres)

// retention is W3 at full load, on a store that keeps everything and on one that deletes runs as fast as they end.
//
// 64 clients run W3 for four periods of --duration, and the second store's retention is one period. A sweeper that
// keeps up leaves about one period's worth of runs. The ratios are of the last period. PostgreSQL is measured if
// --systems names it. It reuses space only after autovacuum, which comes once a minute, so give it --duration 90s.
var retention = scenario{
	name:     "retention",
	systems:  []system{sataySQLite, sqliteRetaining},
	optional: []system{satayPostgres, postgresRetaining},
	measure:  measureRetention,
	rows: []row{
		{title: "store after one period", figure: "size/1", format: "%.1f MiB"},
		{title: "after two", figure: "size/2", format: "%.1f MiB"},
		{title: "after three", figure: "size/3", format: "%.1f MiB"},
		{title: "after four", figure: "size/4", format: "%.1f MiB"},
		{title: "runs left, in periods' worth", figure: "left", format: "%.2f"},
		{title: "last period: runs/s", figure: "rate", format: "%.0f"},
		{title: "last period: p50", figure: "p50", format: "%.1f ms"},
		{title: "last period: p99", figure: "p99", format: "%.1f ms"},
	},
	ratios: append(
		retentionRatios("SQLite", sataySQLite, sqliteRetaining),
		retentionRatios("PostgreSQL", satayPostgres, postgresRetaining)...),
}

func retaining(sys system) system {
	sys.name += ", retention"
	return withFlags(sys, func(r *rig) []string {
		return []string{"--retention", fmt.Sprintf("%dms", retentionPeriod(r).Milliseconds())}
	})
}

func retentionPeriod(r *rig) time.Duration { return max(r.duration, time.Second) }

func retentionRatios(store string, without, with system) []ratio {
	return []ratio{
		{
			title: store + ": growth in the last period, with over without", figure: "growth", format: "%.2f",
			of: with, rivals: []system{without}, target: atMost(0.1),
		},
		{
			title: store + ": p99, with over without", figure: "p99", format: "%.2f",
			of: with, rivals: []system{without}, lowerIsBetter: true, target: atMost(2),
		},
	}
}

func measureRetention(ctx context.Context, r *rig, svc *service) (figures, error) {
	var (
		last  load
		runs  int
		sizes [retentionPeriods]float64
	)
	for period := range sizes {
		var loadErr, sizeErr error
		last, loadErr = loadW3(ctx, r, svc, 64, r.duration)
		sizes[period], _, sizeErr = svc.storeMiB(ctx)
		if err := errors.Join(loadErr, sizeErr); err != nil {
			return nil, err
		}
		runs += len(last.latencies)
	}
	expired, err := svc.api.gauge(ctx, "satay_runs_expired_total")
	measured := last.figures()
	for period, size := range sizes {
		measured[fmt.Sprint("size/", period+1)] = size
	}
	measured["growth"] = sizes[retentionPeriods-1] - sizes[retentionPeriods-2]
	measured["left"] = (float64(runs) - expired) / float64(len(last.latencies))
	return measured, err
}
