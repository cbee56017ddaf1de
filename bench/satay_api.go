package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/satay-go/satay/bench/wire"
)

const (
	restTimeout = 5 * time.Minute
	restPoll    = 20 * time.Millisecond
)

type startRequest struct {
	Workflow string `json:"workflow"`
	Input    any    `json:"input"`
	RunID    string `json:"run_id,omitempty"`
}

type satayRun struct {
	ID     string `json:"run_id"`
	Status string
	Result json.RawMessage
	Error  json.RawMessage
}

func (r *satayRun) completed() error {
	if r.Status != "completed" {
		return fmt.Errorf("run %s is %s, with error %s", r.ID, r.Status, r.Error)
	}
	return nil
}

// result decodes the result of a run, which must have completed.
func (r *satayRun) result(out any) error {
	if err := r.completed(); err != nil {
		return err
	}
	return json.Unmarshal(r.Result, out)
}

func (c *client) putTask(ctx context.Context, name, url string) error {
	return c.do(ctx, http.MethodPut, "/v1/tasks/"+name, map[string]string{"url": url}, nil)
}

func (c *client) putWorkflow(ctx context.Context, name, source string) error {
	return c.do(ctx, http.MethodPut, "/v1/workflows/"+name, map[string]string{"source": source}, nil)
}

// execute starts a run and waits for its result, in one request.
func (c *client) execute(ctx context.Context, workflow string, in any) (runID string, out wire.Value, err error) {
	var run struct {
		satayRun
		Result wire.Value // Decoded in one pass, as every other system's result is.
	}
	err = c.do(ctx, http.MethodPost, "/v1/runs?wait=300", startRequest{Workflow: workflow, Input: in}, &run)
	if err == nil {
		err = run.completed()
	}
	return run.ID, run.Result, err
}

// start returns once a run has been acknowledged.
func (c *client) start(ctx context.Context, workflow string, in any) (runID string, err error) {
	var run satayRun
	err = c.do(ctx, http.MethodPost, "/v1/runs", startRequest{Workflow: workflow, Input: in}, &run)
	return run.ID, err
}

// await waits for a run's result.
func (c *client) await(ctx context.Context, runID string, out any) error {
	var run satayRun
	if err := c.do(ctx, http.MethodGet, "/v1/runs/"+runID+"/result?wait=300", nil, &run); err != nil {
		return err
	}
	return run.result(out)
}

// awaitN is await for a run whose result must be the counter want.
func (c *client) awaitN(ctx context.Context, runID string, want int) error {
	var got counter
	err := c.await(ctx, runID, &got)
	if err == nil && got.N != want {
		err = fmt.Errorf("run %s gave %d, not %d", runID, got.N, want)
	}
	return err
}

// startNumbered starts count runs. Run n has the input n.
func (c *client) startNumbered(ctx context.Context, workflow string, count int) error {
	return forEach(ctx, count, func(ctx context.Context, n int) error {
		return c.do(ctx, http.MethodPost, "/v1/runs", startRequest{workflow, counter{n}, nthRun(n)}, nil)
	})
}

// startMany is startNumbered, but returns once each run has ended or is waiting.
func (c *client) startMany(ctx context.Context, workflow string, count int) error {
	if err := c.startNumbered(ctx, workflow, count); err != nil {
		return err
	}
	return c.rest(ctx)
}

// nthRun is the id that startNumbered gives to run n.
func nthRun(n int) string {
	return "run-" + strconv.Itoa(n)
}

// rest returns once no run is running.
func (c *client) rest(ctx context.Context) error {
	for deadline := time.Now().Add(restTimeout); time.Now().Before(deadline); time.Sleep(restPoll) {
		if running, _, err := c.list(ctx, "status=running&limit=1"); err != nil || len(running) == 0 {
			return err
		}
	}
	return fmt.Errorf("runs are still running after %s", restTimeout)
}

func (c *client) list(ctx context.Context, query string) (runs []satayRun, nextCursor string, err error) {
	var page struct {
		Runs       []satayRun
		NextCursor string `json:"next_cursor"`
	}
	err = c.do(ctx, http.MethodGet, "/v1/runs?"+query, nil, &page)
	return page.Runs, page.NextCursor, err
}

func (c *client) goroutines(ctx context.Context) (float64, error) {
	return c.gauge(ctx, "go_goroutines")
}

// gauge reads one series, named with its labels, from /metrics.
func (c *client) gauge(ctx context.Context, series string) (float64, error) {
	metrics, err := c.exchange(ctx, http.MethodGet, "/metrics", nil)
	if err != nil {
		return 0, err
	}
	match := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + ` (\S+)$`).FindSubmatch(metrics)
	if match == nil {
		return 0, fmt.Errorf("/metrics has no line for %s", series)
	}
	return strconv.ParseFloat(string(match[1]), 64)
}
