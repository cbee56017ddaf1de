package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"time"
)

// The sleeps have no length: time spent asleep grows tenfold whatever the service does, and would hide the rest.
const sleepsSource = `export default async function ({ n }, { sleep }) {
  let turns = 0;
  for (; turns < n; turns++) await sleep(0);
  return { n: turns };
}
`

// sleepLoop is one run that sleeps many times in a row.
//
// The journal must show every timer firing. growth.go has the method.
var sleepLoop = growthScenario("sleeps", "sleeps", measureSleeps)

func measureSleeps(ctx context.Context, r *rig, svc *service) (figures, error) {
	if err := svc.api.putWorkflow(ctx, "sleeps", sleepsSource); err != nil {
		return nil, err
	}
	return measureGrowth(ctx, r, svc, func(ctx context.Context, sleeps int) (time.Duration, error) {
		began := time.Now()
		runID, turns, err := svc.api.execute(ctx, "sleeps", counter{sleeps})
		took := time.Since(began)
		if err != nil {
			return 0, err
		}
		timeline, err := svc.api.exchange(ctx, http.MethodGet, "/v1/runs/"+runID+"/timeline", nil)
		if fired := bytes.Count(timeline, []byte("TimerFired")); err == nil && (turns.N != sleeps || fired != sleeps) {
			err = fmt.Errorf("%d turns and %d timers fired, for %d sleeps", turns.N, fired, sleeps)
		}
		return took, err
	})
}
