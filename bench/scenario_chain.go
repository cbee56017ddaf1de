package main

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

const chainSource = `export default async function ({ n, sum }, { waitForEvent, continueAsNew }) {
  if (sum === undefined) await waitForEvent("begin");
  sum = (sum ?? 0) + (await waitForEvent("go")).n;
  return n > 1 ? continueAsNew({ n: n - 1, sum }) : { n: sum };
}
`

// chainInbox is a chain that has all its events queued before it begins, and reads one in each link.
//
// The last link must have counted them all. growth.go has the method.
var chainInbox = growthScenario("chain", "events", func(ctx context.Context, r *rig, svc *service) (figures, error) {
	if err := svc.api.putWorkflow(ctx, "chain", chainSource); err != nil {
		return nil, err
	}
	return measureGrowth(ctx, r, svc, svc.api.timeChain)
})

func (c *client) timeChain(ctx context.Context, events int) (time.Duration, error) {
	runID, err := c.start(ctx, "chain", counter{events})
	if err == nil {
		err = forEach(ctx, events, func(ctx context.Context, _ int) error { return c.release(ctx, runID) })
	}
	began := time.Now()
	if err == nil {
		err = c.do(ctx, http.MethodPost, "/v1/runs/"+runID+"/events", map[string]string{"event_type": "begin"}, nil)
	}
	var read counter
	if err == nil {
		err = c.await(ctx, runID, &read)
	}
	if err == nil && read.N != events {
		err = fmt.Errorf("the chain read %d of %d events", read.N, events)
	}
	return time.Since(began), err
}
