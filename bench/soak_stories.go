package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/satay-go/satay/bench/wire"
)

const (
	soakHookToken = "a-token-for-the-soak"
	steeredSource = `export default async (value, ctx) => {
  value = await ctx.tasks.increment(value);
  await ctx.waitForEvent("go");
  return value;
};`
)

// soakStories are the kinds of run that use lanes, hooks, failure handlers, replies and operators' requests. What they
// name, such as a lane or a key, is new each time, so that whatever is not forgotten shows as growth.
var soakStories = []mixed{
	{
		workflow: "laned", weight: 4, calls: 4, check: sharesLane,
		settings: map[string]any{"lane": "{n}", "lane_concurrency": 1, "lane_rate": 100},
		source: `export default async (value, { tasks }) =>
  (await Promise.all([tasks.limited(value), tasks.limited(value)]))[1];`,
	},
	{
		workflow: "hooked", weight: 2, calls: 1, check: isDelivered,
		source: `export default ({ body }, { tasks }) => tasks.increment(body);`,
	},
	{workflow: "sends", weight: 2, calls: 1, check: adds(1, 0), source: `export default async (value, ctx) => {
  const received = ctx.waitForEvent("parcel", { key: value.n });
  await ctx.sendEvent("parcel", { key: value.n, payload: await ctx.tasks.increment(value) });
  return received;
};`},
	{workflow: "mourns", source: `export default ({ run_id }, { sendEvent }) => sendEvent("mourned", { key: run_id });`},
	{workflow: "hears", source: `export default async ({ source, n }, ctx) => {
  await ctx.waitForEvent("mourned", { key: source });
  return { n };
};`},
	{
		workflow: "mended", weight: 2, calls: 1, check: isRetried, settings: map[string]any{"on_failure": "mourns"},
		source: `export default async (value, { tasks }) => tasks.once(await tasks.increment(value));`,
	},
	{workflow: "talks", weight: 3, calls: 1, check: replies, source: `export default async (value, ctx) => {
  ctx.setState(value);
  ctx.onEvent("say", async (said) => {
    ctx.emit("heard", said);
    return ctx.tasks.increment(said);
  });
  return ctx.waitForEvent("go");
};`},
	{workflow: "steered", weight: 2, calls: 2, check: isSteered, source: steeredSource},
	{workflow: "deployed", weight: 1, calls: 1, check: isDeployed},
}

// soakSetUp is what deploySoakStories has made, before any story begins.
var soakSetUp struct{ steeredVersion, taskURL string }

func deploySoakStories(ctx context.Context, r *rig, api *client) error {
	var other struct {
		CodeVersion string `json:"code_version"`
	}
	source := strings.Replace(steeredSource, "return value", "return ctx.tasks.increment(value)", 1)
	hook := map[string]string{"workflow": "hooked", "scheme": "token", "secret": "${secret:DOOR}", "id": "{body.n}"}
	err := errors.Join(
		api.do(ctx, http.MethodPut, "/v1/workflows/steered", map[string]string{"source": source}, &other),
		api.putWorkflow(ctx, "steered", steeredSource),
		os.WriteFile(filepath.Join(r.scratch, "DOOR"), []byte(soakHookToken), 0o600),
		api.do(ctx, http.MethodPut, "/v1/hooks/door", hook, nil))
	soakSetUp.steeredVersion, soakSetUp.taskURL = other.CodeVersion, r.incrementURL()
	return err
}

// failOnce is a handler that fails the first request with each key, and then forgets the key.
func failOnce() http.HandlerFunc {
	var failed sync.Map
	return func(w http.ResponseWriter, r *http.Request) {
		key := r.Header.Get("Idempotency-Key")
		if _, again := failed.LoadOrStore(key, true); again {
			failed.Delete(key)
			increment(w, r)
		} else {
			http.Error(w, "not yet", http.StatusInternalServerError)
		}
	}
}

func sharesLane(ctx context.Context, svc *service, workflow string, n int) error {
	first, err := svc.api.start(ctx, workflow, counter{n})
	if err != nil {
		return err
	}
	return errors.Join(svc.expect(ctx, workflow, wire.Value{N: n}, 1), svc.api.awaitN(ctx, first, n+1))
}

// isDelivered delivers twice. The handler's count shows that this made one run.
func isDelivered(ctx context.Context, svc *service, _ string, n int) error {
	provider, runID := *svc.api, ""
	provider.token = soakHookToken
	for range 2 {
		response, err := provider.open(ctx, http.MethodPost, "/hooks/door", fmt.Appendf(nil, `{"n":%d}`, n))
		if err != nil {
			return err
		}
		runID, _ = response.Header.Get("Satay-Run-Id"), response.Body.Close()
	}
	return svc.api.awaitN(ctx, runID, n+1)
}

// isRetried has a run fail, hears from its failure handler, and retries it.
func isRetried(ctx context.Context, svc *service, workflow string, n int) error {
	var failed, retry satayRun
	start := startRequest{Workflow: workflow, Input: counter{n}}
	if err := svc.api.do(ctx, http.MethodPost, "/v1/runs?wait=300", start, &failed); err != nil {
		return err
	}
	if _, _, err := svc.api.execute(ctx, "hears", map[string]any{"source": failed.ID, "n": n}); err != nil {
		return err
	}
	if err := svc.api.do(ctx, http.MethodPost, "/v1/runs/"+failed.ID+"/retry", nil, &retry); err != nil {
		return err
	}
	return svc.api.awaitN(ctx, retry.ID, n+2)
}

func replies(ctx context.Context, svc *service, workflow string, n int) error {
	ctx, closeFeed := context.WithCancel(ctx)
	defer closeFeed()
	runID, err := svc.api.start(ctx, workflow, counter{n})
	if err != nil {
		return err
	}
	feed, err := openFeed(ctx, svc.api, runID)
	if err != nil {
		return err
	}
	var answer struct{ Reply counter }
	event := map[string]any{"event_type": "say", "payload": counter{n}}
	if err := svc.api.do(ctx, http.MethodPost, "/v1/runs/"+runID+"/events?wait=300", event, &answer); err != nil {
		return err
	} else if answer.Reply.N != n+1 {
		return fmt.Errorf("run %s replied %d, not %d", runID, answer.Reply.N, n+1)
	}
	_, err = timeFeed(ctx, svc.api, runID, feed, 1)
	return err
}

// isSteered pauses a run, sends it its event, moves it to other code and resumes it.
func isSteered(ctx context.Context, svc *service, workflow string, n int) error {
	runID, err := svc.api.start(ctx, workflow, counter{n})
	if err != nil {
		return err
	}
	post := func(verb string, body any) error {
		return svc.api.do(ctx, http.MethodPost, "/v1/runs/"+runID+"/"+verb, body, nil)
	}
	err = errors.Join(post("pause", nil), svc.api.release(ctx, runID),
		post("upgrade", map[string]string{"code_version": soakSetUp.steeredVersion}), post("resume", nil))
	if err != nil {
		return err
	}
	return svc.api.awaitN(ctx, runID, n+2)
}

// isDeployed changes a task's setting in a deploy, and runs the project's workflow.
func isDeployed(ctx context.Context, svc *service, workflow string, n int) error {
	err := svc.api.do(ctx, http.MethodPost, "/v1/deployments", map[string]any{
		"project":   "soak",
		"tasks":     map[string]any{"redefined": map[string]any{"url": soakSetUp.taskURL, "timeout": 60 + n%7}},
		"workflows": map[string]any{workflow: map[string]any{"steps": []string{"redefined"}}},
	}, nil)
	if err != nil {
		return err
	}
	return svc.expect(ctx, workflow, wire.Value{N: n}, 1)
}
