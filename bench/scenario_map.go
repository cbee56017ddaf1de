package main

import (
	"context"
	"fmt"
	"time"
)

const mapSource = `export default async function ({ n }, { tasks, map }) {
  const items = Array.from({ length: n }, (_, i) => ({ n: i }));
  const results = await map(tasks.increment, items, { key: (item) => item.n });
  return { n: results.filter((result, i) => result.n === i + 1).length };
}
`

// wideMap is one run that makes a call for each of many items.
var wideMap = scenario{name: "map", systems: []system{sataySQLite}, measure: measureMap, rows: growthRows("items")}

func measureMap(ctx context.Context, r *rig, svc *service) (figures, error) {
	if err := svc.api.putWorkflow(ctx, "map", mapSource); err != nil {
		return nil, err
	}
	return measureGrowth(ctx, r, func(ctx context.Context, items int) (took time.Duration, err error) {
		err = r.expectCalls(ctx, items, func() error {
			began := time.Now()
			_, right, err := svc.api.execute(ctx, "map", counter{items})
			took = time.Since(began)
			if err == nil && right.N != items {
				err = fmt.Errorf("%d of %d results are right and in their place", right.N, items)
			}
			return err
		})
		return took, err
	})
}
