package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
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
//
// 32 clients each start a run of one call. A refused client waits as it is told, and sends again. So does one that is
// cut off while it sends, which misses a target. Every result is read back whole afterwards.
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
	// To encode or decode such values while bystanders are timed would hold up this process, so that is done before and
	// after. No two are the same, so the store must keep them all.
	bodies, locations := make([][]byte, clients), make([]string, clients)
	for n := range bodies {
		var err error
		if bodies[n], err = json.Marshal(startRequest{Workflow: "heavy", Input: wire.Value{N: 2 * n, Pad: pad}}); err != nil {
			return nil, err
		}
	}
	measured, err := amongBystanders(ctx, r, svc, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, restTimeout)
		defer cancel()
		began := time.Now()
		defer func() { took = time.Since(began) }()
		return forEachOf(ctx, clients, clients, func(ctx context.Context, n int) error {
			return resent.untilTaken(ctx, func() (err error) {
				locations[n], err = svc.api.executeUnread(ctx, bodies[n], len(pad))
				return err
			})
		})
	})
	for n := 0; n < clients && err == nil; n++ {
		var run struct{ Result wire.Value }
		err = svc.api.do(ctx, http.MethodGet, locations[n], nil, &run)
		if err == nil && run.Result != (wire.Value{N: 2*n + 1, Pad: pad}) {
			err = fmt.Errorf("%s has a wrong result", locations[n])
		}
	}
	if err != nil {
		return nil, err
	}
	measured["runs"], measured["size"] = float64(clients), float64(len(pad))/(1<<20)
	measured["time"] = took.Seconds()
	resent.addTo(measured)
	return measured, nil
}

// executeUnread starts a run and waits for its answer, of which it checks only that it has room for the result. It
// gives the run's path.
func (c *client) executeUnread(ctx context.Context, start []byte, resultBytes int) (location string, err error) {
	resp, err := c.open(ctx, http.MethodPost, "/v1/runs?wait=300", start)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	size, err := io.Copy(io.Discard, resp.Body)
	if err == nil && size < int64(resultBytes) {
		err = fmt.Errorf("an answer of %d bytes cannot hold a result of %d", size, resultBytes)
	}
	return resp.Header.Get("Location"), err
}
