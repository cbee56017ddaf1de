package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"
)

const (
	soakSamples = 60
	// soakGrowth is how much higher a gauge may stand in the last third than in the middle one. A leak at a steady rate
	// from nothing would give 1.67.
	soakGrowth = 1.2
	// shortestSoak gives the store time to fill and level out within the first third.
	shortestSoak = 5 * time.Minute
)

// soakGauges are what must stay flat. Growth counts only from a gauge's floor: the service keeps up to 128 idle
// goroutines for reuse, which any stall of the machine may leave behind.
var soakGauges = []struct {
	name, format string
	floor        float64
}{
	{"PSS", "%.0f MiB", 0}, {"goroutines", "%.0f", 200}, {"descriptors", "%.0f", 0}, {"WAL", "%.1f MiB", 0},
	{"store", "%.0f MiB", 0},
}

// soak is a long, steady load of many kinds of run, while old runs are deleted.
//
// Runs start at --rate for --soak, with a retention of a thirtieth of that time, and at least 20 seconds. soak_mix.go
// has their kinds. Every outcome is checked, and so is the number of calls that the handler saw.
//
// The soak fails if the median of any of soakGauges over the last third is more than soakGrowth times that over the
// middle third. One that is shorter than shortestSoak checks only the results.
var soak = scenario{
	name: "soak", once: true, measure: measureSoak, rows: soakRows(), verdict: staysFlat,
	systems:  []system{withFlags(sataySQLite, soakFlags)},
	optional: []system{withFlags(satayPostgres, soakFlags)},
}

// soakFlags also passes on the encryption keys of this process's environment, and gives the hook its secret.
func soakFlags(r *rig) []string {
	return []string{
		"--retention", fmt.Sprintf("%.0fs", max(r.soak/30, 20*time.Second).Seconds()), "--secrets-dir", r.scratch,
		"--encryption-keys=" + os.Getenv("SATAY_ENCRYPTION_KEYS"),
	}
}

func soakRows() []row {
	rows := []row{
		{title: "length", figure: "minutes", format: "%.1f min"},
		{title: "runs started, each with the right result", figure: "runs", format: "%.0f"},
	}
	for _, g := range soakGauges {
		rows = append(rows,
			row{title: g.name + ": middle third", figure: g.name + "/middle", format: g.format},
			row{title: g.name + ": last third", figure: g.name + "/last", format: g.format},
			row{title: g.name + ": growth", figure: g.name, format: "%.2f", target: atMost(soakGrowth)})
	}
	return rows
}

func measureSoak(ctx context.Context, r *rig, svc *service) (figures, error) {
	if err := deploySoakMix(ctx, r, svc.api); err != nil {
		return nil, err
	}
	turns, runs, calls := soakTurns(), max(1, int(r.rate*r.soak.Seconds())), 0
	for n := range runs {
		calls += turns[n%len(turns)].calls
	}
	soaking, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var (
		watching sync.WaitGroup
		samples  []figures
	)
	watching.Go(func() {
		var err error
		if samples, err = watchGauges(soaking, svc, r.soak); err != nil {
			fail(err)
		}
	})
	err := r.expectCalls(ctx, calls, func() error {
		_, err := openLoop(soaking, r.rate, r.soak, func(ctx context.Context, n int) error {
			kind := turns[n%len(turns)]
			return kind.check(ctx, svc, kind.workflow, n)
		})
		return err
	})
	if err != nil {
		fail(err)
	}
	watching.Wait()
	if err := context.Cause(soaking); err != nil {
		return nil, err
	}
	measured := growthOf(samples)
	measured["minutes"], measured["runs"] = r.soak.Minutes(), float64(runs)
	return measured, nil
}

// watchGauges reads the gauges at even steps, and prints each reading as it comes.
func watchGauges(ctx context.Context, svc *service, length time.Duration) ([]figures, error) {
	samples := make([]figures, min(soakSamples, max(3, int(length.Seconds()))))
	began, step := time.Now(), length/time.Duration(len(samples))
	for i := range samples {
		err := pause(ctx, time.Until(began.Add(step/2+time.Duration(i)*step)))
		if err == nil {
			samples[i], err = readGauges(ctx, svc)
		}
		if err != nil {
			return nil, err
		}
		line := fmt.Sprintf("%7s", time.Since(began).Round(time.Second))
		for _, g := range soakGauges {
			line += fmt.Sprintf("  %s %-9s", g.name, fmt.Sprintf(g.format, samples[i][g.name]))
		}
		fmt.Println(line)
	}
	return samples, nil
}

func readGauges(ctx context.Context, svc *service) (figures, error) {
	// A burst leaves this process with spare connections, each of which is a goroutine and a descriptor of the service.
	svc.api.http.CloseIdleConnections()
	pss, pssErr := svc.pssMiB()
	tables, wal, storeErr := svc.storeMiB(ctx)
	goroutines, goroutinesErr := svc.api.goroutines(ctx)
	open, openErr := os.ReadDir(fmt.Sprintf("/proc/%d/fd", svc.cmd.Process.Pid))
	gauges := figures{"PSS": pss, "goroutines": goroutines, "descriptors": float64(len(open)), "WAL": wal, "store": tables}
	return gauges, errors.Join(pssErr, storeErr, goroutinesErr, openErr)
}

// growthOf compares the medians of the last two thirds. The first is for caches and the store to fill.
func growthOf(samples []figures) figures {
	measured, third := figures{}, len(samples)/3
	for _, g := range soakGauges {
		var values []float64
		for _, sample := range samples[len(samples)-2*third:] {
			values = append(values, sample[g.name])
		}
		middle, last := median(values[:third]), median(values[third:])
		measured[g.name+"/middle"], measured[g.name+"/last"] = middle, last
		measured[g.name] = max(last, g.floor) / max(middle, g.floor)
	}
	return measured
}

func staysFlat(r *rig, measured figures) (err error) {
	if r.soak < shortestSoak {
		fmt.Printf("\nA soak of under %.0f minutes checks results, but does not fail on growth.\n", shortestSoak.Minutes())
		return nil
	}
	for _, g := range soakGauges {
		if measured[g.name] > soakGrowth {
			err = errors.Join(err, fmt.Errorf("soak: %s grew from "+g.format+" to "+g.format,
				g.name, measured[g.name+"/middle"], measured[g.name+"/last"]))
		}
	}
	return err
}
