package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"
)

// upgrade is the first start of --server on a store in which --released has left a million finished runs.
//
// The store is filled as in scenario_million.go. After the start, it must give a copied run's result.
var upgrade = scenario{
	name: "upgrade", once: true, measure: measureUpgrade,
	systems: []system{asReleased(withSQLiteShell(sataySQLite))}, optional: []system{asReleased(satayPostgres)},
	rows: []row{
		{title: "time to ready", figure: "ready", format: "%.0f s"},
		{title: "the node's processor time", figure: "cpu", format: "%.0f s"},
		{title: "the node's peak memory", figure: "peak", format: "%.0f MiB"},
		{title: "tables and indexes before", figure: "before", format: "%.0f MiB"},
		{title: "tables and indexes after", figure: "after", format: "%.0f MiB"},
		{title: "write-ahead log after", figure: "wal", format: "%.0f MiB"},
	},
}

// asReleased is a Satay system that starts with the binary of --released.
func asReleased(sys system) system {
	start := sys.start
	sys.start = func(ctx context.Context, r *rig) (*service, error) {
		if r.released == "" {
			return nil, errors.New("give --released, the server of the release to upgrade from")
		}
		old := *r
		old.server = r.released
		return start(ctx, &old)
	}
	return sys
}

func measureUpgrade(ctx context.Context, r *rig, svc *service) (figures, error) {
	if err := fill(ctx, r, svc, r.size(millionRuns), "events"); err != nil {
		return nil, fmt.Errorf("fill the store: %w", err)
	}
	before, _, sizeErr := svc.storeMiB(ctx)
	server, pathErr := filepath.Abs(r.server)
	if err := errors.Join(sizeErr, pathErr, svc.terminate()); err != nil {
		return nil, err
	}
	// fill has killed a node, whose lease may not be over yet.
	if _, err := svc.sql(ctx, "UPDATE nodes SET expires_at = 0;"); err != nil {
		return nil, err
	}
	svc.slack = time.Hour
	if err := svc.start(ctx, server, svc.cmd.Args[1:]); err != nil {
		return nil, err
	}
	svc.api.url = svc.url
	peak, peakErr := svc.peakMiB()
	after, wal, sizeErr := svc.storeMiB(ctx)
	measured := figures{
		"ready": svc.readyIn.Seconds(), "cpu": svc.nodesCPU().Seconds(), "peak": peak, "before": before, "after": after,
		"wal": wal,
	}
	return measured, errors.Join(peakErr, sizeErr, checkCopy(ctx, svc.api))
}
