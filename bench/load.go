package main

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// load is the outcome of a closed loop.
type load struct {
	latencies []time.Duration // Sorted, and never empty.
	elapsed   time.Duration
}

// closedLoop has each client do op again as soon as its last one returns, at least once, until duration has passed.
// Every op gets a different n. The first error ends the loop.
func closedLoop(
	ctx context.Context, clients int, duration time.Duration, op func(ctx context.Context, n int) error,
) (load, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var (
		next    atomic.Int64
		running sync.WaitGroup
	)
	perClient := make([][]time.Duration, clients)
	began := time.Now()
	for i := range perClient {
		running.Go(func() {
			for more := true; more; more = time.Since(began) < duration && ctx.Err() == nil {
				sent := time.Now()
				if err := op(ctx, int(next.Add(1))); err != nil {
					fail(err)
					return
				}
				perClient[i] = append(perClient[i], time.Since(sent))
			}
		})
	}
	running.Wait()
	l := load{elapsed: time.Since(began), latencies: slices.Concat(perClient...)}
	slices.Sort(l.latencies)
	return l, context.Cause(ctx)
}

// forEach does op for every n below count, spread over a fixed number of clients. The first error ends it.
func forEach(ctx context.Context, count int, op func(ctx context.Context, n int) error) error {
	const clients = 64
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var running sync.WaitGroup
	for first := range clients {
		running.Go(func() {
			for n := first; n < count && ctx.Err() == nil; n += clients {
				if err := op(ctx, n); err != nil {
					fail(err)
				}
			}
		})
	}
	running.Wait()
	return context.Cause(ctx)
}

func (l load) perSecond() float64 {
	return float64(len(l.latencies)) / l.elapsed.Seconds()
}

// percentile is by nearest rank.
func (l load) percentile(p float64) time.Duration {
	return l.latencies[int(math.Ceil(p*float64(len(l.latencies))/100))-1]
}

func milliseconds(d time.Duration) float64 {
	return float64(d) / float64(time.Millisecond)
}
