package main

import (
	"context"
	"fmt"
	"time"
)

const w3Calls = 3

// w3 is a run of three calls in a row, started and awaited in one request.
var w3 = scenario{
	name:    "W3",
	systems: []system{ceiling, sataySQLite, satayPostgres, satayPostgresThree},
	measure: measureW3,
	rows: []row{
		{title: "1 client: p50", figure: "p50/1", format: "%.2f ms"},
		{title: "1 client: p99", figure: "p99/1", format: "%.2f ms"},
		{title: "1 client: runs/s", figure: "rate/1", format: "%.0f"},
		{title: "1 client: share of the ceiling", figure: "rate/1", format: "%.2f", relative: true},
		{title: "64 clients: p50", figure: "p50/64", format: "%.1f ms"},
		{title: "64 clients: p99", figure: "p99/64", format: "%.1f ms"},
		{title: "64 clients: runs/s", figure: "rate/64", format: "%.0f"},
		{title: "64 clients: share of the ceiling", figure: "rate/64", format: "%.2f", relative: true},
		{title: "PSS when idle", figure: "idle", format: "%.1f MiB"},
		{title: "PSS after load", figure: "loaded", format: "%.1f MiB"},
		{title: "time to ready", figure: "ready", format: "%.0f ms"},
	},
}

func measureW3(ctx context.Context, r *rig, svc *service) (figures, error) {
	measured := figures{"ready": milliseconds(svc.readyIn)}
	time.Sleep(r.idle)
	var err error
	if measured["idle"], err = svc.pssMiB(); err != nil {
		return nil, err
	}
	for _, clients := range []int{1, 64} {
		if _, err := loadW3(ctx, r, svc, clients, r.warmUp); err != nil {
			return nil, err
		}
		l, err := loadW3(ctx, r, svc, clients, r.duration)
		if err != nil {
			return nil, err
		}
		measured[fmt.Sprint("p50/", clients)] = milliseconds(l.percentile(50))
		measured[fmt.Sprint("p99/", clients)] = milliseconds(l.percentile(99))
		measured[fmt.Sprint("rate/", clients)] = l.perSecond()
	}
	measured["loaded"], err = svc.pssMiB()
	return measured, err
}

// loadW3 checks every run's result, and that the handler saw exactly the calls that the runs needed.
func loadW3(ctx context.Context, r *rig, svc *service, clients int, duration time.Duration) (load, error) {
	before, err := r.handlerCalls(ctx)
	if err != nil {
		return load{}, err
	}
	l, err := closedLoop(ctx, clients, duration, svc.checkedW3)
	if err != nil {
		return load{}, err
	}
	after, err := r.handlerCalls(ctx)
	if err == nil && after-before != w3Calls*len(l.latencies) {
		err = fmt.Errorf("the handler saw %d calls for %d runs", after-before, len(l.latencies))
	}
	return l, err
}

func (s *service) checkedW3(ctx context.Context, n int) error {
	result, err := s.w3(ctx, counter{n})
	if err == nil && result.N != n+w3Calls {
		return fmt.Errorf("the run with input %d gave %d, not %d", n, result.N, n+w3Calls)
	}
	return err
}
