package main

import (
	"context"
	"errors"
	"time"

	"github.com/satay-go/satay/bench/wire"
)

const (
	fanOutItems     = 1_000
	valueBytes      = 100 << 10
	valueClients    = 8
	memoryTargetMiB = 100
	// postgresMemoryTargetMiB is 150 MB, and includes the database's processes.
	postgresMemoryTargetMiB = 150e6 / (1 << 20)
)

var (
	// embeddedPeers keep their store in files of their own, as Satay does on SQLite.
	embeddedPeers = []system{dbosSQLite, restateSingleNode, temporalDev}
	peers         = append([]system{dbosPostgres}, embeddedPeers...)
	everyone      = append([]system{ceiling, sataySQLite, satayPostgres}, peers...)
)

// versusW3 is W3 on Satay and its peers, with the targets that Satay is held to.
//
// 64 clients give runs/s, p99 and PSS. One client, for half as long, then gives p50.
var versusW3 = scenario{
	name: "peers-W3", group: "peers", systems: everyone, measure: measureVersusW3,
	rows: []row{
		{title: "1 client: p50", figure: "p50", format: "%.2f ms"},
		{title: "64 clients: runs/s", figure: "rate", format: "%.0f"},
		{title: "64 clients: share of the ceiling", figure: "rate", format: "%.2f", relative: true},
		{title: "64 clients: p99", figure: "p99", format: "%.1f ms"},
		{title: "64 clients: highest PSS", figure: "pss", format: "%.0f MiB"},
	},
	ratios: []ratio{
		{title: "runs/s on SQLite, over the best peer's", figure: "rate", format: "%.2f",
			of: sataySQLite, rivals: peers, target: atLeast(5.5)},
		{title: "runs/s on SQLite, over the ceiling's", figure: "rate", format: "%.2f",
			of: sataySQLite, rivals: []system{ceiling}, target: atLeast(0.5)},
		{title: "runs/s on PostgreSQL, over the ceiling's", figure: "rate", format: "%.2f",
			of: satayPostgres, rivals: []system{ceiling}, target: atLeast(0.15)},
		{title: "runs/s on PostgreSQL, over DBOS's on it", figure: "rate", format: "%.2f",
			of: satayPostgres, rivals: []system{dbosPostgres}, target: atLeast(4)},
		{title: "p50 on SQLite, over the best peer's with an embedded store", figure: "p50", format: "%.2f",
			of: sataySQLite, rivals: embeddedPeers, lowerIsBetter: true, target: under(1)},
		{title: "p50 on PostgreSQL, over DBOS's on it", figure: "p50", format: "%.2f",
			of: satayPostgres, rivals: []system{dbosPostgres}, lowerIsBetter: true, target: under(1)},
		{title: "highest PSS on SQLite", figure: "pss", format: "%.0f MiB",
			of: sataySQLite, target: atMost(memoryTargetMiB)},
		{title: "highest PSS on PostgreSQL, the database included", figure: "pss", format: "%.0f MiB",
			of: satayPostgres, target: under(postgresMemoryTargetMiB)},
	},
}

// versusTail is W3 at a fixed rate that is well within what Satay can serve.
//
// Runs start at --rate whether or not earlier ones have ended. Latency counts from when each start was due, so a stall
// counts against every run that it delays, and a system that serves less than the rate shows its backlog.
var versusTail = scenario{
	name: "peers-tail", group: "peers", systems: everyone, measure: measureTail,
	rows: []row{
		{title: "runs/s offered", figure: "offered", format: "%.0f"},
		{title: "runs/s served", figure: "rate", format: "%.0f"},
		{title: "p50", figure: "p50", format: "%.1f ms"},
		{title: "p90", figure: "p90", format: "%.1f ms"},
		{title: "p99", figure: "p99", format: "%.1f ms"},
		{title: "slowest", figure: "p100", format: "%.1f ms"},
	},
}

// versusValues is W3 with an input and results of 100 KiB.
//
// The values are random text. 8 clients load each system for half of --duration.
var versusValues = scenario{
	name: "peers-values", group: "peers", systems: everyone, measure: measureValues,
	rows: []row{
		{title: "100 KiB, 8 clients: runs/s", figure: "rate", format: "%.0f"},
		{title: "share of the ceiling", figure: "rate", format: "%.2f", relative: true},
		{title: "p50", figure: "p50", format: "%.1f ms"},
		{title: "highest PSS", figure: "pss", format: "%.0f MiB"},
	},
	ratios: []ratio{
		{title: "runs/s on SQLite, over the best peer's", figure: "rate", format: "%.2f",
			of: sataySQLite, rivals: peers, target: over(1)},
		{title: "runs/s on PostgreSQL, over the best peer's", figure: "rate", format: "%.2f",
			of: satayPostgres, rivals: peers, target: over(1)},
	},
}

// versusFanOut is one run that makes a call for each of many items.
//
// It makes 1,000 calls, 64 at a time, after an unmeasured run of 128. Satay's map starts a call whenever any ends. The
// peers and the ceiling start one when the oldest ends, so a slow call can hold them back. DBOS uses dbos.Go for this,
// and Restate RunAsync.
var versusFanOut = scenario{
	name: "peers-fanout", group: "peers", systems: everyone, measure: measureFanOut,
	rows: []row{
		{title: "items", figure: "items", format: "%.0f"},
		{title: "time", figure: "time", format: "%.0f ms"},
	},
}

func measureVersusW3(ctx context.Context, r *rig, svc *service) (figures, error) {
	measured, err := measureUnderLoad(ctx, r, svc, 64, r.duration, svc.checkedW3)
	if err != nil {
		return nil, err
	}
	// The load above has warmed up caches and connection pools.
	alone, err := loadW3(ctx, r, svc, 1, r.duration/2)
	if err != nil {
		return nil, err
	}
	measured["p50"] = milliseconds(alone.percentile(50))
	return measured, nil
}

func measureValues(ctx context.Context, r *rig, svc *service) (figures, error) {
	return measureUnderLoad(ctx, r, svc, valueClients, r.duration/2, func(ctx context.Context, n int) error {
		return svc.expect(ctx, "w3", wire.Value{N: n, Pad: padding(valueBytes)}, w3Calls)
	})
}

// measureUnderLoad warms up, and then measures a closed loop of W3 runs and the memory that it takes.
func measureUnderLoad(
	ctx context.Context, r *rig, svc *service, clients int, duration time.Duration, op func(context.Context, int) error,
) (figures, error) {
	if _, err := closedLoop(ctx, clients, r.warmUp, op); err != nil {
		return nil, err
	}
	highestPSS := watchPSS(svc)
	l, loadErr := r.countW3Calls(ctx, func() (load, error) { return closedLoop(ctx, clients, duration, op) })
	pss, err := highestPSS()
	if err := errors.Join(loadErr, err); err != nil {
		return nil, err
	}
	measured := l.figures()
	measured["pss"] = pss
	return measured, nil
}

func measureTail(ctx context.Context, r *rig, svc *service) (figures, error) {
	if _, err := loadW3(ctx, r, svc, valueClients, r.warmUp/2); err != nil {
		return nil, err
	}
	l, err := r.countW3Calls(ctx, func() (load, error) { return openLoop(ctx, r.rate, r.duration, svc.checkedW3) })
	if err != nil {
		return nil, err
	}
	measured := l.figures()
	measured["offered"] = r.rate
	return measured, nil
}

func measureFanOut(ctx context.Context, r *rig, svc *service) (figures, error) {
	items := r.size(fanOutItems)
	if _, err := timeFanOut(ctx, r, svc, "fanout", min(items, 2*wire.FanOutWidth)); err != nil {
		return nil, err
	}
	took, err := timeFanOut(ctx, r, svc, "fanout", items)
	return figures{"items": float64(items), "time": milliseconds(took)}, err
}
