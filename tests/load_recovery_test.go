package tests

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// These are the stories in which an operator forks a run, moves it to patched code, or acts on several at once.

// patchGain is what a run of the workflow patched adds to its input, if it was upgraded while it waited.
const patchGain = 12

func (l *load) defineRecoveryStories() {
	l.node.PutWorkflow("forked", script(`return tasks.add((await tasks.add(0)) + input);`))
	l.patchedVersion = l.node.PutWorkflow("patched", script(`
		const sum = await tasks.add(ctx.patched("passed") ? 0 : input);
		await ctx.waitForEvent("go");
		if (ctx.patched("passed") || !ctx.patched("ahead")) return "a patch has the wrong answer";
		const more = await tasks.add(sum + 10);
		return ctx.patched("ahead") ? more : "a patch has changed its answer";`)).CodeVersion
	// Runs start with this code, since it is put last.
	l.node.PutWorkflow("patched", script(`const sum = await tasks.add(input); await ctx.waitForEvent("go"); return sum;`))
}

func (l *load) toPatchedCode() string { return `"code_version":` + harness.Quote(l.patchedVersion) }

// forkTwice forks a run between its two calls: with another input, and with its source's keys. The audit requires that
// neither fork sends the first call, and that each sends the second under the right key.
func forkTwice(c *caller, n int) {
	id := c.start("forked", n, strconv.Itoa(n+2))
	c.result(id)
	fork := func(input int, member string) string {
		body := harness.Object(`"before_task":"add"`, `"before_ordinal":1`, member)
		made := c.run(c.post("/v1/runs/"+id+"/fork", body, fmt.Sprint("Idempotency-Key: fork-", input)))
		require.Equal(c, id, made.ForkedFrom)
		c.promised.Store(made.ID, strconv.Itoa(input+2))
		return made.ID
	}
	m := c.number()
	fork(m, fmt.Sprint(`"workflow_input":`, m))
	last := fork(n, `"reuse_keys":true`)
	require.Equal(c, last, fork(n, `"reuse_keys":true`), "a repeated request finds its fork")
	c.pace(last)
}

// patch upgrades a run that has passed one patch, and has another ahead.
func patch(c *caller, n int) {
	id := c.start("patched", n, strconv.Itoa(n+patchGain))
	c.awaitEvent(id, "EventWaitStarted")
	c.post("/v1/runs/"+id+"/upgrade", harness.Object(c.toPatchedCode()))
	c.send(id, "go", n, 1)
	c.pace(id)
}

// actInBulk pauses, upgrades and resumes three runs together, and then cancels and retries two of them.
func actInBulk(c *caller, n int) {
	lane, numbers := fmt.Sprint(`"lane":`, n), []int{n, c.number(), c.number()}
	ids := []string{
		c.start("patched", n, strconv.Itoa(n+patchGain), lane),
		c.start("patched", numbers[1], mustBeCancelled, lane), c.start("patched", numbers[2], mustBeCancelled, lane),
	}
	for _, id := range ids {
		c.awaitEvent(id, "EventWaitStarted")
	}
	all := fmt.Sprintf(`"filter":{"workflow":"patched","lane":"%d"}`, n)
	two := fmt.Sprintf(`"run_ids":[%q,%q]`, ids[1], ids[2])
	// A request that is repeated finds some of its work done, so the runs tell more than the report does.
	change := func(path, outcome string, isDone func(harness.Run) bool, members ...string) {
		for _, run := range c.postBulk(path, members...) {
			require.Contains(c, ids, run.ID, path)
			require.Contains(c, []string{outcome, "unchanged"}, run.Outcome, "%s: %+v", path, run)
		}
		c.until(func(r *harness.Response) bool {
			runs := c.runsOf(r)
			require.Len(c, runs, len(ids), path)
			return len(slices.DeleteFunc(runs, isDone)) == 0
		}, http.MethodGet, fmt.Sprint("/v1/runs?workflow=patched&lane=", n), "")
	}
	change("/v1/pauses", "paused", func(r harness.Run) bool { return r.Status == "paused" }, all)
	change("/v1/upgrades", "upgraded", func(r harness.Run) bool { return r.CodeVersion == c.patchedVersion },
		all, c.toPatchedCode())
	change("/v1/resumptions", "resumed", func(r harness.Run) bool { return r.Status == "waiting" }, all)
	change("/v1/cancellations", "cancelled",
		func(r harness.Run) bool { return (r.Status == "cancelled") == (r.ID != ids[0]) }, two)

	retries := c.postBulk("/v1/retries", two, c.toPatchedCode())
	require.Len(c, retries, 2)
	for i, retry := range retries {
		require.Equal(c, "retried", retry.Outcome, "%+v", retry)
		c.promised.Store(retry.RetriedAs, strconv.Itoa(numbers[i+1]+patchGain))
	}
	require.Equal(c, retries, c.postBulk("/v1/retries", two, c.toPatchedCode()), "no run is retried twice")
	for i, id := range ids {
		c.send(id, "go", numbers[i], 1) // It follows a cancelled run to its retry.
	}
	c.pace(ids[0])
}

// reportedRun is what a bulk request has done with one run.
type reportedRun struct {
	ID              string `json:"run_id"`
	RetriedAs       string `json:"retried_as"`
	Outcome, Detail string
}

func (c *caller) postBulk(path string, members ...string) []reportedRun {
	var report struct{ Runs []reportedRun }
	c.decode(c.post(path, harness.Object(members...)), &report)
	return report.Runs
}
