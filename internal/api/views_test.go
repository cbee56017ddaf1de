package api

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
)

// newAgentFixture has the finished run "r", which used every kind of node, and returns the id of a fork of it.
func newAgentFixture(t *testing.T, changes ...func(*Options)) (f *fixture, forkID string) {
	handler := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		input, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Satay-Usage", `{"model":"m1","input_tokens":7,"cost":0.1,"secret":{"calls":1,"id":"hunter2"}}`)
		_, _ = w.Write(input)
	}))
	t.Cleanup(handler.Close)
	f = newStubFixture(t, changes...)
	f.do("PUT /v1/tasks/ask", fmt.Sprintf(`{"url":%q}`, handler.URL)).is(201)
	f.do("PUT /v1/workflows/child", `{"source":"export default () => 1"}`).is(201)
	f.do("PUT /v1/workflows/agent", `export default async (input, ctx) => {
		await ctx.map(ctx.tasks.ask, [{password: "hunter2"}], {key: () => "k"});
		await ctx.sleep(0);
		await ctx.waitForEvent("never", {timeout: 0});
		await ctx.workflows.child();
		await ctx.tasks.ask(1);
		return ctx.tasks.ask({token: input});
	}`, "Content-Type: text/javascript").is(201)
	f.do("POST /v1/runs?wait=30", `{"workflow":"agent","run_id":"r","input":"hunter2"}`).is(201)
	fork := f.do("POST /v1/runs/r/fork?wait=30", `{"before_task":"ask","before_ordinal":0,"workflow_input":2}`).is(201)
	require.Equal(t, RunStatusCompleted, fork.run().Status, fork.body)
	return f, fork.run().RunID
}

func TestTheTreeAndTheComparisonOfAFork(t *testing.T) {
	t.Parallel()
	f, forkID := newAgentFixture(t)
	var tree Tree
	f.do("GET /v1/runs/"+forkID+"/tree", "").is(200).into(&tree)
	require.Equal(t, []string{
		"ask:key:k completed true", "@timer:0 completed true", "@wait:never:0 timed_out true",
		"@child:child:0 completed true", "ask:0 completed false", "ask:1 completed false",
	}, convert(tree.Nodes, func(n *Node) string { return fmt.Sprint(n.Identity, " ", n.Status, " ", n.Reused) }))
	require.Equal(t, new(0), tree.Nodes[0].Map)
	require.Equal(t, "r", tree.Fork.SourceRunID)
	f.do("GET /v1/runs/"+*tree.Nodes[3].ChildRunID+"/tree", "").is(200)
	const totals = `{"input_tokens":%d,"cost":%s,"secret":{"calls":%d}}`
	require.Equal(t, fmt.Sprintf(totals, 21, "0.3", 3), string(tree.Usage))
	require.Equal(t, fmt.Sprintf(totals, 14, "0.2", 2), string(tree.UsageOwn))
	require.Equal(t, fmt.Sprintf(totals, 7, "0.1", 1), string(tree.UsageCopied))
	require.Equal(t, []TaskUsage{{"ask", tree.Usage}}, tree.UsageByTask)
	require.Equal(t, []ModelUsage{{"m1", tree.Usage}}, tree.UsageByModel)

	var comparison Comparison
	got := f.do("GET /v1/runs/r/compare?to="+forkID, "").is(200)
	got.into(&comparison)
	require.Equal(t, []Verdict{VerdictReused, VerdictReused, VerdictReused, VerdictReused, VerdictSame, VerdictChanged},
		convert(comparison.Rows, func(row *ComparisonRow) Verdict { return row.Verdict }))
	require.NotContains(t, got.body, marked)

	f.do("GET /v1/runs/r/compare", "").isProblem(422, journal.ValidationError, `"to" is required`)
	f.do("GET /v1/runs/r/compare?to=hunter2", "").isProblem(404, journal.UnknownRunError, `"to" names no run`)
}

func TestPatternsThatMatchEveryNameHideOnlyUsersValues(t *testing.T) {
	t.Parallel()
	f, forkID := newAgentFixture(t, func(o *Options) {
		o.Redactor = redaction.New(strings.Split("abcdefghijklmnopqrstuvwxyz", ""), nil)
	})
	hidden := func(line, body string) []string {
		var names []string
		parts := strings.Split(f.do(line, body).is(200).body, `":"`+redaction.Mask)
		for _, part := range parts[:len(parts)-1] {
			names = append(names, part[strings.LastIndexByte(part, '"')+1:])
		}
		return names
	}
	users := []string{"model", "id", "password", "token"}
	for _, route := range []string{"/tree", "/compare?to=r", "/events/stream"} {
		names := hidden("GET /v1/runs/"+forkID+route, "")
		require.Subset(t, users, names, route)
		require.Contains(t, names, "model", route)
	}
	require.Empty(t, hidden("POST /v1/retries", `{"filter":{"workflow":"agent"}}`))
}

func TestMetricsCountEveryKindOfRunAndNeedNoToken(t *testing.T) {
	t.Parallel()
	f, _ := newAgentFixture(t)
	f.failPair("stubbed", "{}")
	f.NoAuth, f.Tokens = false, adminOnly("t")
	got := f.do("GET /metrics", "", "Accept: application/vnd.google.protobuf;"+
		"proto=io.prometheus.client.MetricFamily;encoding=delimited").is(200)
	require.Contains(t, got.header.Get("Content-Type"), "text/plain")
	for _, line := range []string{
		`satay_runs_started_total{workflow="agent"} 2`,
		`satay_runs_started_total{workflow="child"} 1`,
		`satay_runs_finished_total{status="completed",workflow="agent"} 2`,
		`satay_runs_finished_total{status="failed",workflow="pair"} 1`,
		`satay_attempts_total{outcome="completed",task="ask"} 5`,
		`satay_attempts_in_flight{task="ask"} 0`,
	} {
		require.Contains(t, got.body, line+"\n")
	}
	require.NotContains(t, got.body, `task="b"`)
}
