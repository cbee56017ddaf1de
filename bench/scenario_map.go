package main

import (
	"context"
	"fmt"
	"time"

	"github.com/satay-go/satay/bench/wire"
)

// mapConcurrency is map's default.
const mapConcurrency = 8

func mapSource(concurrency int) string {
	return fmt.Sprintf(`export default async function ({ n }, { tasks, map }) {
  const items = Array.from({ length: n }, (_, i) => ({ n: i }));
  const results = await map(tasks.increment, items, { key: (item) => item.n, concurrency: %d });
  return { n: results.filter((result, i) => result.n === i + 1).length };
}
`, concurrency)
}

// wideMap is one run that makes a call for each of many items.
//
// Every result must be in its place, and the handler must have seen one call for each item. growth.go has the method.
var wideMap = growthScenario("map", "items", measureMap)

func measureMap(ctx context.Context, r *rig, svc *service) (figures, error) {
	if err := svc.api.putWorkflow(ctx, "map", mapSource(mapConcurrency)); err != nil {
		return nil, err
	}
	return measureGrowth(ctx, r, svc, func(ctx context.Context, items int) (time.Duration, error) {
		return timeFanOut(ctx, r, svc, "map", items)
	})
}

// timeFanOut times one run that makes a call for each item, and checks its results and its calls.
func timeFanOut(ctx context.Context, r *rig, svc *service, workflow string, items int) (took time.Duration, err error) {
	err = r.expectCalls(ctx, items, func() error {
		began := time.Now()
		right, err := svc.run(ctx, workflow, wire.Value{N: items})
		took = time.Since(began)
		if err == nil && right.N != items {
			err = fmt.Errorf("%d of %d results are right and in their place", right.N, items)
		}
		return err
	})
	return took, err
}
