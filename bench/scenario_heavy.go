package main

import (
	"context"
	"slices"
	"time"

	"github.com/satay-go/satay/bench/wire"
)

const (
	heavyClients = 32
	// valueLimit is the default of --max-value-size.
	valueLimit = 16 << 20
	// valueFrame is room for all of a wire.Value but its padding.
	valueFrame = 32
)

const oneCallSource = `export default (value, { tasks }) => tasks.increment(value);
`

// heavy is many runs at once whose input and result are at the size limit.
var heavy = overloadScenario("heavy", measureHeavy, slices.Concat([]row{
	{title: "runs at once", figure: "runs", format: "%.0f"},
	{title: "size of each value", figure: "size", format: "%.1f MiB"},
	{title: "time until all have finished", figure: "time", format: "%.1f s"},
}, resendRows("starts"), bystanderRows(besideLargeValuesMs)))

func measureHeavy(ctx context.Context, r *rig, svc *service) (figures, error) {
	if err := svc.api.putWorkflow(ctx, "heavy", oneCallSource); err != nil {
		return nil, err
	}
	var (
		resent resends
		took   time.Duration
	)
	clients, pad := max(2, r.size(heavyClients)), padding(r.size(valueLimit-valueFrame))
	measured, err := amongBystanders(ctx, r, svc, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, restTimeout)
		defer cancel()
		began := time.Now()
		defer func() { took = time.Since(began) }()
		return forEachOf(ctx, clients, clients, func(ctx context.Context, n int) error {
			// No two of the values are the same, so the store must keep them all.
			return resent.untilTaken(ctx, func() error { return svc.expect(ctx, "heavy", wire.Value{N: 2 * n, Pad: pad}, 1) })
		})
	})
	if err != nil {
		return nil, err
	}
	measured["runs"], measured["size"] = float64(clients), float64(len(pad))/(1<<20)
	measured["time"] = took.Seconds()
	resent.addTo(measured)
	return measured, nil
}
