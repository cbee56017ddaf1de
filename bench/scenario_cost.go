package main

import (
	"context"
	"errors"
)

const costRuns = 10_000

// cost is what one W3 run takes of a PostgreSQL server, from which its limits can be worked out.
//
// After a warm-up, 64 clients make 10,000 runs. Each figure is a difference over those, divided by their number: of
// pg_database_size, of the WAL's insert position, and of the user and system time in /proc of PostgreSQL's processes
// and of the nodes. No checkpoint or vacuum is forced.
var cost = scenario{
	name:    "cost",
	systems: []system{satayPostgres, satayPostgresThree},
	measure: measureCost,
	rows: []row{
		{title: "tables and indexes, a run", figure: "stored", format: "%.0f bytes"},
		{title: "WAL, a run", figure: "wal", format: "%.0f bytes"},
		{title: "PostgreSQL's CPU, a run", figure: "database", format: "%.2f ms"},
		{title: "the nodes' CPU, a run", figure: "nodes", format: "%.2f ms"},
	},
}

func measureCost(ctx context.Context, r *rig, svc *service) (figures, error) {
	runs := r.size(costRuns)
	if _, err := loadW3(ctx, r, svc, 64, r.warmUp); err != nil {
		return nil, err
	}
	before, err := readMeters(ctx, svc)
	if err != nil {
		return nil, err
	}
	if err := forEach(ctx, runs, svc.checkedW3); err != nil {
		return nil, err
	}
	measured, err := readMeters(ctx, svc)
	for name := range measured {
		measured[name] = (measured[name] - before[name]) / float64(runs)
	}
	return measured, err
}

func readMeters(ctx context.Context, svc *service) (figures, error) {
	stored, sizeErr := svc.database.number(ctx, `SELECT pg_database_size(current_database())`)
	wal, walErr := svc.database.number(ctx, `SELECT pg_current_wal_insert_lsn() - '0/0'`)
	return figures{
		"stored": stored, "wal": wal,
		"database": milliseconds(cpuTime(svc.database.server.Process.Pid)), "nodes": milliseconds(svc.nodesCPU()),
	}, errors.Join(sizeErr, walErr)
}
