package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// overloadMemoryMiB is what a small machine can spare, whatever is asked of the service.
const overloadMemoryMiB = 1024

var peakRow = row{title: "peak memory", figure: "peak", format: "%.0f MiB", target: under(overloadMemoryMiB)}

func overloadScenario(name string, measure measureFunc, rows []row) scenario {
	return scenario{
		name: name, group: "overload", systems: []system{sataySQLite}, optional: []system{satayPostgres}, once: true,
		measure: measure, rows: append(rows, peakRow),
	}
}

// shed tells a refusal for lack of room, and how long it asks the client to wait, from any other outcome, which it
// hands back. A refusal that does not say how long is an error.
func shed(outcome error) (refused bool, retryAfter time.Duration, err error) {
	answer, ok := errors.AsType[*statusError](outcome)
	if !ok || answer.status != http.StatusTooManyRequests && answer.status != http.StatusServiceUnavailable {
		return false, 0, outcome
	}
	seconds, err := strconv.Atoi(answer.retryAfter)
	if err != nil || seconds < 0 {
		return false, 0, fmt.Errorf("a refusal has %q for Retry-After: %w", answer.retryAfter, outcome)
	}
	return true, time.Duration(seconds) * time.Second, nil
}

// resends counts the large requests that had to be sent again.
type resends struct{ refusals, cuts tally }

func resendRows(requests string) []row {
	return []row{
		{title: requests + " shed, and sent again", figure: "shed", format: "%.0f"},
		{title: requests + " cut off with no answer, and sent again", figure: "cut", format: "%.0f", target: atMost(0)},
	}
}

// untilTaken repeats send while it is refused or cut off, waiting as it is told.
func (r *resends) untilTaken(ctx context.Context, send func() error) error {
	for {
		refused, retryAfter, err := shed(send())
		switch {
		case refused:
			r.refusals.Add(1)
		case errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET):
			// A service that refuses a body half-way and hangs up can beat its own answer to the client.
			r.cuts.Add(1)
			retryAfter = time.Second
		default:
			return err
		}
		if err := pause(ctx, retryAfter); err != nil {
			return err
		}
	}
}

func (r *resends) addTo(measured figures) {
	measured["shed"], measured["cut"] = r.refusals.figure(), r.cuts.figure()
}

// bystanderRate is a light load, which the service should serve whatever others do to it.
const bystanderRate = 50

// These are the targets for a bystander's p99.
const (
	besideTroubleMs     = 1000
	besideLargeValuesMs = 250
)

func bystanderRows(p99Ms float64) []row {
	return []row{
		{title: "bystanders: runs", figure: "bystanders", format: "%.0f"},
		{title: "bystanders: refused", figure: "refused", format: "%.0f", target: atMost(0)},
		{title: "bystanders: p50 before", figure: "p50/before", format: "%.1f ms"},
		{title: "bystanders: p50 meanwhile", figure: "p50", format: "%.1f ms"},
		{title: "bystanders: p99 meanwhile", figure: "p99", format: "%.1f ms", target: under(p99Ms)},
	}
}

// amongBystanders measures W3 runs at a fixed rate, first alone and then for as long as trouble takes.
func amongBystanders(ctx context.Context, r *rig, svc *service, trouble func(context.Context) error) (figures, error) {
	before, err := openLoop(ctx, bystanderRate, r.duration/2, svc.checkedW3)
	if err != nil {
		return nil, err
	}
	var (
		troubling  sync.WaitGroup
		troubleErr error
		refusals   tally
	)
	troubled, over := context.WithCancel(ctx)
	troubling.Go(func() {
		defer over()
		troubleErr = trouble(troubled)
	})
	during, err := openLoopUntil(ctx, bystanderRate, restTimeout, troubled.Done(), func(ctx context.Context, n int) error {
		refused, _, err := shed(svc.checkedW3(ctx, n))
		refusals.addIf(refused)
		return err
	})
	over()
	troubling.Wait()
	if err := errors.Join(err, troubleErr); err != nil {
		return nil, err
	}
	measured := during.figures()
	measured["bystanders"], measured["refused"] = float64(len(during.latencies)), refusals.figure()
	measured["p50/before"] = milliseconds(before.percentile(50))
	measured["peak"], err = svc.peakMiB()
	return measured, err
}

// tally counts from many goroutines.
type tally struct{ atomic.Int64 }

func (t *tally) addIf(counts bool) {
	if counts {
		t.Add(1)
	}
}

func (t *tally) figure() float64 { return float64(t.Load()) }

// pause is a sleep that ctx can end.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
