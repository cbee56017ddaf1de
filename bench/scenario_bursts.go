package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/satay-go/satay/bench/wire"
)

const (
	largeResultRuns  = 200
	largeResultBytes = 2 << 20
	largeEventRuns   = 32
)

// These return only the length of their large value. To read it back while bystanders are timed would hold up this
// process, so the whole of it is checked afterwards, in the journal.
const (
	largeResultSource = `export default async (input, { tasks }) => ({ n: (await tasks.large(input)).pad.length });
`
	largeEventSource = `export default async (_, { waitForEvent }) => ({ n: (await waitForEvent("large")).pad.length });
`
)

// largeResults is many runs whose calls are all answered at one instant, each with a large result.
//
// 200 runs each make a call. A second handler holds all the calls, and then answers each with 2 MiB. Every run must see
// its value's length, and its journal must have the value whole.
var largeResults = overloadScenario("results", measureLargeResults, slices.Concat([]row{
	{title: "results at once", figure: "runs", format: "%.0f"},
	{title: "size of each", figure: "size", format: "%.1f MiB"},
	{title: "time until all runs have finished", figure: "time", format: "%.1f s"},
}, bystanderRows(besideLargeValuesMs)))

// largeEvents is many waiting runs that are each sent an event at the size limit, all at once.
//
// There are 32 runs. A refused client waits as it is told, and sends again. The checks are those of largeResults.
var largeEvents = overloadScenario("events", measureLargeEvents, slices.Concat([]row{
	{title: "events at once", figure: "runs", format: "%.0f"},
	{title: "size of each", figure: "size", format: "%.1f MiB"},
	{title: "time until all runs have finished", figure: "time", format: "%.1f s"},
}, resendRows("events"), bystanderRows(besideLargeValuesMs)))

func measureLargeResults(ctx context.Context, r *rig, svc *service) (_ figures, err error) {
	// The bystanders' handler would be held up by writing these results.
	own, err := r.startRole(ctx, "handler")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, own.stop()) }()
	api, handler := svc.api, newClient(own.url, "")
	runs, size := r.size(largeResultRuns), r.size(largeResultBytes)
	task := map[string]any{"url": fmt.Sprintf("%s/large/%d", own.url, size), "timeout": restTimeout.Seconds()}
	err = errors.Join(
		api.do(ctx, http.MethodPut, "/v1/tasks/large", task, nil), api.putWorkflow(ctx, "results", largeResultSource),
	)
	if err == nil {
		err = api.startNumbered(ctx, "results", runs)
	}
	if err == nil {
		err = awaitHeldCalls(ctx, handler, runs)
	}
	if err != nil {
		return nil, err
	}
	return measureBurst(ctx, r, svc, runs, size, func(ctx context.Context) error {
		return handler.do(ctx, http.MethodPost, "/release", nil, nil)
	})
}

func awaitHeldCalls(ctx context.Context, handler *client, want int) error {
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(restPoll) {
		var held int
		if err := handler.do(ctx, http.MethodGet, "/held", nil, &held); err != nil || held == want {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("the handler holds %d calls, not %d", held, want)
		}
	}
}

func measureLargeEvents(ctx context.Context, r *rig, svc *service) (figures, error) {
	api, runs, size := svc.api, max(2, r.size(largeEventRuns)), r.size(valueLimit-valueFrame)
	err := api.putWorkflow(ctx, "events", largeEventSource)
	if err == nil {
		err = api.startMany(ctx, "events", runs)
	}
	if err != nil {
		return nil, err
	}
	bodies := make([][]byte, runs)
	for n := range bodies {
		event := map[string]any{"event_type": "large", "payload": wire.Value{N: n, Pad: seededPadding(n, size)}}
		if bodies[n], err = json.Marshal(event); err != nil {
			return nil, err
		}
	}
	var resent resends
	measured, err := measureBurst(ctx, r, svc, runs, size, func(ctx context.Context) error {
		return forEachOf(ctx, runs, runs, func(ctx context.Context, n int) error {
			return resent.untilTaken(ctx, func() error {
				_, err := api.exchangeBytes(ctx, http.MethodPost, "/v1/runs/"+nthRun(n)+"/events", bodies[n])
				return err
			})
		})
	})
	if err == nil {
		resent.addTo(measured)
	}
	return measured, err
}

// measureBurst times bystanders from deliver until the numbered runs have ended. Run n must have got the padding of
// seed n.
func measureBurst(
	ctx context.Context, r *rig, svc *service, runs, size int, deliver func(context.Context) error,
) (figures, error) {
	var took time.Duration
	measured, err := amongBystanders(ctx, r, svc, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, restTimeout)
		defer cancel()
		began := time.Now()
		defer func() { took = time.Since(began) }()
		if err := deliver(ctx); err != nil {
			return err
		}
		return forEach(ctx, runs, func(ctx context.Context, n int) error { return svc.api.awaitN(ctx, nthRun(n), size) })
	})
	if err != nil {
		return nil, err
	}
	measured["runs"], measured["size"], measured["time"] = float64(runs), float64(size)/(1<<20), took.Seconds()
	return measured, forEachOf(ctx, 2, runs, func(ctx context.Context, n int) error {
		return svc.api.expectInJournal(ctx, nthRun(n), seededPadding(n, size))
	})
}

// expectInJournal checks that an event of a run has a string that is exactly text, which must need no escapes.
func (c *client) expectInJournal(ctx context.Context, runID, text string) error {
	for after := new(int64); after != nil; {
		body, err := c.exchange(ctx, http.MethodGet, fmt.Sprintf("/v1/runs/%s/events?after=%d", runID, *after), nil)
		if err != nil || bytes.Contains(body, []byte(`"`+text+`"`)) {
			return err
		}
		var page struct {
			NextAfter *int64 `json:"next_after"`
		}
		if err := json.Unmarshal(body, &page); err != nil {
			return err
		}
		after = page.NextAfter
	}
	return fmt.Errorf("the journal of %s lacks the value of %d bytes that it was given", runID, len(text))
}
