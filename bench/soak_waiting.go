package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"time"
)

const (
	// outageAttempts is how many attempts of each call /shaky fails. That is more than its task's retries would cover.
	outageAttempts = 4
	// mergedStarts is how many starts a batch or a burst has.
	mergedStarts   = 3
	debouncePeriod = 100 * time.Millisecond
)

// soakWaiting are the kinds of run that wait: for a breaker, for a callback, or for more starts to merge with.
var soakWaiting = []mixed{
	{workflow: "patient", weight: 2, calls: outageAttempts + 1, check: adds(1, 0),
		source: `export default (value, { tasks }) => tasks.shaky(value);`},
	{workflow: "deferred", weight: 2, calls: 2, check: adds(2, 0), source: `export default async (value, { tasks }) =>
  tasks.increment(await tasks.later(value));`},
	{
		workflow: "batched", weight: 2, calls: 1, check: isBatched,
		settings: map[string]any{"lane": "{lane}", "batch": figures{"size": mergedStarts, "period": 300}},
		source: `export default (values, { tasks }) =>
  tasks.increment({ n: values.reduce((sum, value) => sum + value.n, 0) });`,
	},
	{
		// It makes no call, since a stall of the machine may split a burst into several runs.
		workflow: "debounced", weight: 2, check: isDebounced,
		settings: map[string]any{"lane": "{lane}", "debounce": figures{"period": debouncePeriod.Seconds()}},
		source:   `export default ({ n }) => ({ n });`,
	},
}

func deploySoakWaiting(ctx context.Context, r *rig, api *client) error {
	return errors.Join(
		api.do(ctx, http.MethodPut, "/v1/tasks/shaky", map[string]any{
			"url": r.handler.url + "/shaky", "lane": "{n}", "retries": 2, "backoff": figures{"base": 0.01},
			"breaker": figures{"failures": 2, "cooldown": 0.01},
		}, nil),
		api.do(ctx, http.MethodPut, "/v1/tasks/later", map[string]any{
			"url": r.handler.url + "/later", "mode": "callback", "retries": 0, "timeout": 120,
		}, nil))
}

// failDuringOutage is a handler whose calls only an open breaker keeps alive.
func failDuringOutage(w http.ResponseWriter, r *http.Request) {
	if attempt, err := strconv.Atoi(r.Header.Get("Satay-Attempt")); err != nil || attempt <= outageAttempts {
		http.Error(w, "not yet", http.StatusServiceUnavailable)
		return
	}
	increment(w, r)
}

// incrementLater is a handler that accepts a call, and then sends a heartbeat and the result to its callback URL.
func incrementLater(ctx context.Context) http.HandlerFunc {
	service := newClient("", "")
	return func(w http.ResponseWriter, r *http.Request) {
		var in counter
		if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		url := r.Header.Get("Satay-Callback-Url")
		w.WriteHeader(http.StatusAccepted)
		go func() {
			err := service.do(ctx, http.MethodPost, url+"/heartbeat", figures{"progress": 1}, nil)
			if err == nil {
				err = service.do(ctx, http.MethodPost, url, map[string]counter{"result": {in.N + 1}}, nil)
			}
			if err != nil {
				fmt.Fprintln(os.Stderr, "call back:", err) // The call times out, which fails the soak.
			}
		}()
	}
}

// startMerged makes starts in the lane n, with the counters from n on. It gives the counters that each run has taken.
func startMerged(ctx context.Context, svc *service, workflow string, n int) (map[string][]int, error) {
	taken := map[string][]int{}
	for i := range mergedStarts {
		runID, err := svc.api.start(ctx, workflow, map[string]int{"lane": n, "n": n + i})
		if err != nil {
			return nil, err
		}
		taken[runID] = append(taken[runID], n+i)
	}
	return taken, nil
}

func isBatched(ctx context.Context, svc *service, workflow string, n int) error {
	taken, err := startMerged(ctx, svc, workflow, n)
	if len(taken) > 1 {
		return fmt.Errorf("the starts of one batch made several runs: %v", taken)
	}
	for runID, counters := range taken {
		sum := 0
		for _, one := range counters {
			sum += one
		}
		err = svc.api.awaitN(ctx, runID, sum+1)
	}
	return err
}

// isDebounced requires that a quick burst makes one run, and that each run has the input of its last start.
func isDebounced(ctx context.Context, svc *service, workflow string, n int) error {
	began := time.Now()
	taken, err := startMerged(ctx, svc, workflow, n)
	if len(taken) > 1 && time.Since(began) < debouncePeriod {
		return fmt.Errorf("the starts of one burst made several runs: %v", taken)
	}
	for runID, counters := range taken {
		err = errors.Join(err, svc.api.awaitN(ctx, runID, counters[len(counters)-1]))
	}
	return err
}
