package main

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// load is the outcome of a closed or an open loop.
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

// maxOutstanding bounds the connections of an open loop.
const maxOutstanding = 8192

// openLoop begins an op at a fixed rate, at least once, whether or not earlier ones have returned. A latency counts
// from when its op was due, so that a stall of the system, or of this process, shows in all the ops that it delayed.
// The ops get n from 0 up. The first error ends the loop.
func openLoop(
	ctx context.Context, perSecond float64, duration time.Duration, op func(ctx context.Context, n int) error,
) (load, error) {
	return openLoopUntil(ctx, perSecond, duration, nil, op)
}

// openLoopUntil is an openLoop that also begins no more ops once enough is closed.
func openLoopUntil(
	ctx context.Context, perSecond float64, duration time.Duration, enough <-chan struct{},
	op func(ctx context.Context, n int) error,
) (load, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var running sync.WaitGroup
	latencies := make([]time.Duration, max(1, int(perSecond*duration.Seconds())))
	outstanding := make(chan struct{}, maxOutstanding)
	began := time.Now()
	begun := 0
	for more := true; more; more = begun < len(latencies) && ctx.Err() == nil && !closed(enough) {
		n := begun
		begun++
		due := began.Add(time.Duration(float64(n) / perSecond * float64(time.Second)))
		time.Sleep(time.Until(due))
		outstanding <- struct{}{}
		running.Go(func() {
			if err := op(ctx, n); err != nil {
				fail(err)
			}
			latencies[n] = time.Since(due)
			<-outstanding
		})
	}
	running.Wait()
	slices.Sort(latencies[:begun])
	return load{latencies: latencies[:begun], elapsed: time.Since(began)}, context.Cause(ctx)
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// forEach does op for every n below count, spread over a fixed number of clients. The first error ends it.
func forEach(ctx context.Context, count int, op func(ctx context.Context, n int) error) error {
	return forEachOf(ctx, 64, count, op)
}

func forEachOf(ctx context.Context, clients, count int, op func(ctx context.Context, n int) error) error {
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

// figures has the rate, and p50, p90, p99 and p100 in milliseconds.
func (l load) figures() figures {
	measured := figures{"rate": l.perSecond()}
	for _, p := range []int{50, 90, 99, 100} {
		measured["p"+strconv.Itoa(p)] = milliseconds(l.percentile(float64(p)))
	}
	return measured
}

// padding is random text, so that no store gains by compressing it or by keeping one copy for many runs.
func padding(size int) string {
	return seededPadding(rand.Int(), size)
}

// seededPadding is padding that another process can make again, in order to check it.
func seededPadding(seed, size int) string {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], uint64(seed))
	random := make([]byte, size*3/4+1)
	_, _ = rand.NewChaCha8(key).Read(random) // It never fails.
	return base64.RawURLEncoding.EncodeToString(random)[:size]
}
