package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/satay-go/satay/bench/wire"
)

// mixed is one kind of run in the soak.
type mixed struct {
	workflow, source string // The source is "" if another kind puts the workflow.
	settings         map[string]any
	weight           int // its share of the runs
	calls            int // those that the handler counts
	check            func(ctx context.Context, svc *service, workflow string, n int) error
}

func (m *mixed) definition() map[string]any {
	definition := map[string]any{"source": m.source}
	maps.Copy(definition, m.settings)
	return definition
}

// soakValueBytes is large enough to be stored apart from the journal.
const soakValueBytes = 300 << 10

var soakMix = slices.Concat([]mixed{
	{workflow: "w3", weight: 24, calls: w3Calls, check: adds(w3Calls, 0)},
	{workflow: "w3", weight: 1, calls: w3Calls, check: adds(w3Calls, soakValueBytes)},
	{workflow: "flaky", weight: 10, calls: 1, check: adds(2, 0), source: `export default async (value, { tasks }) =>
  tasks.increment(await tasks.flaky(value));`},
	{workflow: "compensates", weight: 8, calls: 2, check: adds(2, 0), source: `export default async (value, { tasks }) => {
  value = await tasks.increment(value);
  return tasks.down(value).catch(() => tasks.increment(value));
};`},
	{workflow: "fails", weight: 5, calls: 1, check: fails, source: `export default async (value, { tasks }) =>
  tasks.down(await tasks.increment(value));`},
	{workflow: "maps", weight: 5, calls: 8, check: adds(36, 0), source: `export default async ({ n }, { tasks, map }) => {
  const items = Array.from({ length: 8 }, (_, i) => ({ n: i }));
  const results = await map(tasks.increment, items, { key: (item) => item.n });
  return { n: results.reduce((sum, result) => sum + result.n, n) };
};`},
	{workflow: "continues", source: `export default async (value, { tasks, continueAsNew }) =>
  value.again ? tasks.increment({ n: value.n }) : continueAsNew({ n: value.n + 1, again: true });`},
	{workflow: "parent", weight: 6, calls: 1, check: adds(2, 0), source: `export default (value, { workflows }) =>
  workflows.continues(value);`},
	{workflow: "naps", weight: 10, calls: 1, check: adds(1, 0), source: `export default async (value, ctx) => {
  await ctx.sleep(0.1);
  return (await ctx.waitForEvent("never", { timeout: 0.1 })) ?? ctx.tasks.increment(value);
};`},
	{workflow: "waiting", weight: 10, check: isReleased, source: waitingSource},
	{workflow: "waiting", weight: 5, check: isCancelled},
}, soakStories, soakWaiting)

// soakTurns has each kind as often as its weight says, spread out by a stride that shares no factor with their sum.
func soakTurns() []mixed {
	var grouped []mixed
	for _, kind := range soakMix {
		grouped = append(grouped, slices.Repeat([]mixed{kind}, kind.weight)...)
	}
	turns := make([]mixed, len(grouped))
	for i := range turns {
		turns[i] = grouped[i*37%len(grouped)]
	}
	return turns
}

func deploySoakMix(ctx context.Context, r *rig, api *client) (err error) {
	err = api.do(ctx, http.MethodPut, "/v1/tasks/limited",
		map[string]any{"url": r.incrementURL(), "lane": "{n}", "lane_concurrency": 1, "concurrency": 4}, nil)
	for name, retries := range map[string]int{"flaky": 2, "down": 1, "once": 0} {
		task := map[string]any{"url": r.handler.url + "/" + name, "retries": retries, "backoff": figures{"base": 0.05}}
		err = errors.Join(err, api.do(ctx, http.MethodPut, "/v1/tasks/"+name, task, nil))
	}
	for _, kind := range soakMix {
		if kind.source != "" {
			err = errors.Join(err, api.do(ctx, http.MethodPut, "/v1/workflows/"+kind.workflow, kind.definition(), nil))
		}
	}
	return errors.Join(err, deploySoakStories(ctx, r, api), deploySoakWaiting(ctx, r, api))
}

// failAtFirst is a handler that answers 500, then drops the connection, and works at the third attempt.
func failAtFirst(w http.ResponseWriter, r *http.Request) {
	switch r.Header.Get("Satay-Attempt") {
	case "1":
		http.Error(w, "not yet", http.StatusInternalServerError)
	case "2":
		panic(http.ErrAbortHandler)
	default:
		increment(w, r)
	}
}

func adds(added, padBytes int) func(context.Context, *service, string, int) error {
	return func(ctx context.Context, svc *service, workflow string, n int) error {
		return svc.expect(ctx, workflow, wire.Value{N: n, Pad: padding(padBytes)}, added)
	}
}

func fails(ctx context.Context, svc *service, workflow string, n int) error {
	var (
		run   satayRun
		cause struct{ Type string }
	)
	err := svc.api.do(ctx, http.MethodPost, "/v1/runs?wait=300", startRequest{Workflow: workflow, Input: counter{n}}, &run)
	if err == nil && (run.Status != "failed" || json.Unmarshal(run.Error, &cause) != nil || cause.Type != "HTTPError") {
		err = fmt.Errorf("run %s is %s with error %s, and should have failed with HTTPError", run.ID, run.Status, run.Error)
	}
	return err
}

func isReleased(ctx context.Context, svc *service, workflow string, n int) error {
	runID, err := svc.api.start(ctx, workflow, counter{n})
	if err == nil {
		err = svc.api.release(ctx, runID)
	}
	if err == nil {
		err = svc.api.awaitN(ctx, runID, n+1)
	}
	return err
}

func isCancelled(ctx context.Context, svc *service, workflow string, n int) error {
	runID, err := svc.api.start(ctx, workflow, counter{n})
	if err != nil {
		return err
	}
	var run satayRun
	err = svc.api.do(ctx, http.MethodPost, "/v1/runs/"+runID+"/cancel", nil, &run)
	if err == nil && run.Status != "cancelled" {
		err = fmt.Errorf("run %s is %s after its cancel", runID, run.Status)
	}
	return err
}
