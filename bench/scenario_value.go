package main

import (
	"context"
	"time"

	"github.com/satay-go/satay/bench/wire"
)

// largeValue is one W3 run whose input and results are large.
//
// Its size is in KiB, and the value must come back whole. growth.go has the method.
var largeValue = growthScenario("value", "KiB", func(ctx context.Context, r *rig, svc *service) (figures, error) {
	return measureGrowth(ctx, r, svc, func(ctx context.Context, kib int) (time.Duration, error) {
		in := wire.Value{Pad: padding(kib << 10)}
		began := time.Now()
		err := svc.expect(ctx, "w3", in, w3Calls)
		return time.Since(began), err
	})
})
