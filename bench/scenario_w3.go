package main

import (
	"context"
	"fmt"
	"time"

	"github.com/satay-go/satay/bench/wire"
)

const (
	w3Calls      = wire.W3Calls
	w3StoreBytes = 2000
)

// w3 is a run of three calls in a row, started and awaited in one request.
//
// Each round loads each system with 1 client and then with 64, for --duration after --warm-up. The figures are:
//   - p50 and p99: from sending a start to having its result.
//   - CPU a run: user and system time of the service's processes, without PostgreSQL's, over the runs that the 64
//     clients completed.
//   - Store for each run: what the round's runs added, over their number. SQLite's file is read after a clean stop has
//     checkpointed it. PostgreSQL's tables and indexes are read with no vacuum forced.
//   - PSS: --idle after the workflow was put, and straight after the 64 clients. The ceiling shares its executable with
//     two other processes, which lowers its PSS by a few MiB.
//   - Time to ready: from starting the process, on an empty data directory, to a 200 from /readyz.
//
// With three nodes, the starts go to each in turn, and time to ready is the first node's.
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
		{title: "64 clients: the service's CPU, a run", figure: "cpu/64", format: "%.2f ms"},
		{title: "store for each run", figure: "stored", format: "%.0f bytes", target: atMost(w3StoreBytes)},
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
	hasStore := svc.system.key != ceiling.key
	var empty float64
	if hasStore {
		if empty, err = svc.storedBytes(ctx); err != nil {
			return nil, err
		}
	}
	runs := 0
	for _, clients := range []int{1, 64} {
		warmUp, err := loadW3(ctx, r, svc, clients, r.warmUp)
		if err != nil {
			return nil, err
		}
		cpuBefore := svc.nodesCPU()
		l, err := loadW3(ctx, r, svc, clients, r.duration)
		if err != nil {
			return nil, err
		}
		measured[fmt.Sprint("cpu/", clients)] = milliseconds(svc.nodesCPU()-cpuBefore) / float64(len(l.latencies))
		measured[fmt.Sprint("p50/", clients)] = milliseconds(l.percentile(50))
		measured[fmt.Sprint("p99/", clients)] = milliseconds(l.percentile(99))
		measured[fmt.Sprint("rate/", clients)] = l.perSecond()
		runs += len(warmUp.latencies) + len(l.latencies)
	}
	if measured["loaded"], err = svc.pssMiB(); err != nil || !hasStore {
		return measured, err
	}
	full, err := svc.storedBytes(ctx)
	measured["stored"] = (full - empty) / float64(runs)
	return measured, err
}

// loadW3 checks every run's result, and that the handler saw exactly the calls that the runs needed.
func loadW3(ctx context.Context, r *rig, svc *service, clients int, duration time.Duration) (load, error) {
	return r.countW3Calls(ctx, func() (load, error) { return closedLoop(ctx, clients, duration, svc.checkedW3) })
}

// countW3Calls makes a load of W3 runs, and checks that the handler saw exactly the calls that they needed.
func (r *rig) countW3Calls(ctx context.Context, makeLoad func() (load, error)) (load, error) {
	before, err := r.handlerCalls(ctx)
	if err != nil {
		return load{}, err
	}
	l, err := makeLoad()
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
	return s.expect(ctx, "w3", wire.Value{N: n}, w3Calls)
}

// expect makes a run, whose result must be its input with added added to N.
func (s *service) expect(ctx context.Context, workflow string, in wire.Value, added int) error {
	out, err := s.run(ctx, workflow, in)
	switch {
	case err != nil:
		return err
	case out.N != in.N+added:
		return fmt.Errorf("the %s run with input %d gave %d, not %d", workflow, in.N, out.N, in.N+added)
	case out.Pad != in.Pad:
		return fmt.Errorf("the %s run with input %d changed its padding", workflow, in.N)
	}
	return nil
}
