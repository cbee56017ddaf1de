package main

import (
	"context"
	"net/http"
	"net/http/httptrace"
	"sync"
	"time"
)

const waitingSource = `export default async function ({ n }, { waitForEvent }) {
  return { n: n + (await waitForEvent("go")).n };
}
`

// waiters is many clients that each hold a request open for the result of a run of their own.
//
// An event then ends each run, and each client must get its own result. growth.go has the method.
var waiters = growthScenario("waiters", "clients", func(ctx context.Context, r *rig, svc *service) (figures, error) {
	if err := svc.api.putWorkflow(ctx, "waiting", waitingSource); err != nil {
		return nil, err
	}
	return measureGrowth(ctx, r, svc, func(ctx context.Context, clients int) (time.Duration, error) {
		began := time.Now()
		err := waitTogether(ctx, svc.api, clients)
		return time.Since(began), err
	})
})

// waitTogether lets no run end until every client has sent its request.
func waitTogether(ctx context.Context, api *client, clients int) error {
	waiting, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	patient := newClient(api.url, api.token)
	defer patient.http.CloseIdleConnections()
	var answers sync.WaitGroup
	runIDs := make([]string, clients)
	err := forEach(waiting, clients, func(ctx context.Context, n int) (err error) {
		if runIDs[n], err = api.start(ctx, "waiting", counter{n}); err != nil {
			return err
		}
		sending, sent := context.WithCancel(ctx)
		defer sent()
		trace := &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { sent() }}
		answers.Go(func() {
			if err := patient.awaitN(httptrace.WithClientTrace(waiting, trace), runIDs[n], n+1); err != nil {
				fail(err)
			}
		})
		<-sending.Done()
		return nil
	})
	if err == nil {
		err = forEach(waiting, clients, func(ctx context.Context, n int) error { return api.release(ctx, runIDs[n]) })
	}
	if err != nil {
		fail(err)
	}
	answers.Wait()
	return context.Cause(waiting)
}

// release lets a run of waitingSource end, with 1 added to its input.
func (c *client) release(ctx context.Context, runID string) error {
	event := map[string]any{"event_type": "go", "payload": counter{1}}
	return c.do(ctx, http.MethodPost, "/v1/runs/"+runID+"/events", event, nil)
}
