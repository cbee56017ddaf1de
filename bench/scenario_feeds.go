package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"
)

const (
	openFeeds = 10_000
	// bulkValues of 100 KiB are far more than a socket's buffers hold, so a reader that takes none of them stalls.
	bulkValues = 200
)

const emittingSource = `export default async function (_, ctx) {
  ctx.setState("ready");
  const { n } = await ctx.waitForEvent("go");
  for (let i = 0; i < n; i++) ctx.emit("value", String(i).padEnd(n > 1 ? 100 * 1024 : 0));
}
`

// feeds is many browsers that each follow a run of their own, and then two readers of one run, of which one stalls.
//
// A new process holds 10,000 feeds open, each with its own token. PSS and CPU are read at rest before and after. An
// event then ends one run in a hundred, and is timed until its feed has the end. Last, a run emits 200 values of 100
// KiB to one reader, and another run does so to two, of which one reads nothing.
var feeds = scenario{
	name:    "feeds",
	systems: []system{sataySQLite},
	once:    true,
	measure: measureFeeds,
	rows: []row{
		{title: "feeds open", figure: "feeds", format: "%.0f"},
		{title: "PSS added", figure: "pss", format: "%.1f MiB"},
		{title: "CPU at rest, without them", figure: "cpu/none", format: "%.1f ms/s"},
		{title: "CPU at rest, with them", figure: "cpu/open", format: "%.1f ms/s"},
		{title: "event to feed: p50", figure: "p50", format: "%.2f ms"},
		{title: "20 MiB to a reader alone", figure: "alone", format: "%.0f ms"},
		{title: "20 MiB to a reader beside a stalled one", figure: "beside", format: "%.0f ms"},
	},
}

func measureFeeds(ctx context.Context, r *rig, svc *service) (figures, error) {
	count := r.size(openFeeds)
	if err := svc.api.putWorkflow(ctx, "emitting", emittingSource); err != nil {
		return nil, err
	}
	if err := svc.api.startMany(ctx, "emitting", count+2); err != nil {
		return nil, err
	}
	// A new process has no garbage from the starts, whose room the feeds would otherwise get for nothing.
	if err := svc.restart(ctx); err != nil {
		return nil, fmt.Errorf("restart: %w", err)
	}
	svc.api.url = svc.url
	emptyPSS, emptyCPU, err := costAtRest(r, svc)
	if err != nil {
		return nil, err
	}
	browsers, closeAll := context.WithCancel(ctx)
	defer closeAll()
	readers := make([]*bufio.Reader, count)
	err = forEach(ctx, count, func(_ context.Context, n int) (err error) {
		readers[n], err = openFeed(browsers, svc.api, nthRun(n))
		return err
	})
	if err != nil {
		return nil, err
	}
	pss, cpu, err := costAtRest(r, svc)
	if err != nil {
		return nil, err
	}
	measured := figures{"pss": pss - emptyPSS, "cpu/none": emptyCPU, "cpu/open": cpu}
	if measured["feeds"], err = svc.api.gauge(ctx, "satay_feeds_open"); err != nil {
		return nil, err
	}

	var woken load
	for n := 0; n < count; n += wakeEvery / 2 {
		took, err := timeFeed(ctx, svc.api, nthRun(n), readers[n], 1)
		if err != nil {
			return nil, err
		}
		woken.latencies = append(woken.latencies, took)
	}
	slices.Sort(woken.latencies)
	measured["p50"] = milliseconds(woken.percentile(50))

	_, err = openFeed(browsers, svc.api, nthRun(count+1)) // It is never read again.
	for i, figure := range []string{"alone", "beside"} {
		reader, openErr := openFeed(browsers, svc.api, nthRun(count+i))
		if err := errors.Join(err, openErr); err != nil {
			return nil, err
		}
		took, err := timeFeed(ctx, svc.api, nthRun(count+i), reader, bulkValues)
		if err != nil {
			return nil, err
		}
		measured[figure] = milliseconds(took)
	}
	return measured, nil
}

// costAtRest gives the service's PSS in MiB, and its idleCPU.
func costAtRest(r *rig, svc *service) (pss, cpu float64, err error) {
	cpu = idleCPU(r, svc)
	pss, err = svc.pssMiB()
	return pss, cpu, err
}

// openFeed opens a run's feed with a feed token, and reads its first state. It stays open until the context ends.
func openFeed(ctx context.Context, api *client, runID string) (*bufio.Reader, error) {
	var made struct{ Token string }
	if err := api.do(ctx, http.MethodPost, "/v1/runs/"+runID+"/tokens", nil, &made); err != nil {
		return nil, err
	}
	path := "/v1/runs/" + runID + "/feed?token=" + made.Token
	response, err := api.open(ctx, http.MethodGet, path, nil) //nolint:bodyclose // The context's end closes it.
	if err != nil {
		return nil, err
	}
	reader := bufio.NewReader(response.Body)
	_, err = linesBefore(reader, `data: {"state"`)
	return reader, err
}

// timeFeed has a run emit some values and end, and times that until its reader has them all.
func timeFeed(ctx context.Context, api *client, runID string, reader *bufio.Reader, values int) (time.Duration, error) {
	began, event := time.Now(), map[string]any{"event_type": "go", "payload": counter{values}}
	if err := api.do(ctx, http.MethodPost, "/v1/runs/"+runID+"/events", event, nil); err != nil {
		return 0, err
	}
	got, err := linesBefore(reader, `data: {"status":"completed"}`)
	if err == nil && got != values {
		err = fmt.Errorf("the feed of %s had %d values, not %d", runID, got, values)
	}
	return time.Since(began), err
}

// linesBefore reads through the line that has a prefix, and counts the data lines before it.
func linesBefore(reader *bufio.Reader, prefix string) (count int, err error) {
	for {
		line, err := reader.ReadBytes('\n')
		if err != nil || bytes.HasPrefix(line, []byte(prefix)) {
			return count, err
		}
		if bytes.HasPrefix(line, []byte("data:")) {
			count++
		}
	}
}
