package api

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
)

func TestATaskIsShownWithItsDefaultsAndCanBePutBack(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withParts(t))
	require.JSONEq(t, `{"tasks":[]}`, f.do("GET /v1/tasks", "").is(200).body)

	put := f.do("PUT /v1/tasks/t", `{"url":"http://127.0.0.1:9/?a=1&b=2","backoff":{"cap":2.5},"timeout":null}`).is(201)
	require.JSONEq(t, `{"name":"t","url":"http://127.0.0.1:9/?a=1&b=2","retries":0,"timeout":30,"headers":{},
		"backoff":{"base":1,"cap":2.5},"no_retry_statuses":[],"side_effect":false,"idempotent":false,
		"arrays":"indexed","response":"auto","model_path":null,"auth":null,"tls":null,
		"method":"POST","encoding":"json","usage_path":null,"signing_secret":null,"mode":"sync",
		"heartbeat_timeout":null,"concurrency":null,"rate":null,"paused":false,
		"lane":null,"lane_concurrency":null,"lane_rate":null,"retry_for":null,"breaker":null}`, put.body)
	require.Equal(t, put.body, f.do("GET /v1/tasks/t", "").is(200).body)
	require.Equal(t, put.body, f.do("PUT /v1/tasks/t", put.body).is(200).body)

	f.do("DELETE /v1/tasks/t", "").is(204)
	f.do("GET /v1/tasks/t", "").isProblem(404, journal.UnknownTaskError)
}

func TestATaskShowsSecretReferencesButNoCredentials(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withParts(t))
	put := f.do("PUT /v1/tasks/t", `{"url":"http://me:hunter2@127.0.0.1:9/",
		"headers":{"Authorization":"Bearer ${secret:X}","X-Api-Key":"hunter2"}}`).is(201)
	for _, got := range []response{put, f.do("GET /v1/tasks/t", ""), f.do("GET /v1/tasks", "")} {
		require.Contains(t, got.body, `{"Authorization":"Bearer ${secret:X}","X-Api-Key":"`+redaction.Mask+`"}`)
		require.NotContains(t, got.body, marked)
	}
}

func TestAWorkflowCanBePutAsRawSource(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withParts(t))
	const source = "// <é>\r\nexport default () => 1;\r\n"
	for _, label := range []string{"text/javascript", "application/javascript;a=b", "Application/X-JavaScript"} {
		var shown Workflow
		f.do("PUT /v1/workflows/w", "\uFEFF"+source, "Content-Type: "+label).is(201).into(&shown)
		require.Equal(t, source, shown.Source)
		f.do("DELETE /v1/workflows/w", "").is(204)
	}
	f.do("PUT /v1/workflows/w", "\nexport default (", "Content-Type: text/javascript").
		isProblem(422, catalog.InvalidSourceError, "line 2")
}

func TestAWorkflowCanBePutBack(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withParts(t))
	fromSource := f.do("PUT /v1/workflows/w", `{"source":"export default () => 1"}`).is(201).body
	require.Equal(t, fromSource, f.do("PUT /v1/workflows/w", fromSource).is(200).body)
	fromSteps := f.do("PUT /v1/workflows/w", `{"steps":["first"]}`).is(200).body
	require.Equal(t, fromSteps, f.do("PUT /v1/workflows/w", fromSteps).is(200).body)

	editedSource := strings.Replace(fromSteps, "tasks.first", "tasks.second", 1)
	f.do("PUT /v1/workflows/w", editedSource).isProblem(422, journal.ValidationError, "not both")
	editedSteps := strings.Replace(fromSteps, `["first"]`, `["second"]`, 1)
	require.Contains(t, f.do("PUT /v1/workflows/w", editedSteps).is(200).body, "tasks.second")

	var versions WorkflowVersionList
	f.do("GET /v1/workflows/w/versions", "").is(200).into(&versions)
	require.Len(t, versions.Versions, 3)
	var list WorkflowList
	f.do("GET /v1/workflows", "").is(200).into(&list)
	require.Equal(t, versions.Versions[:1], list.Workflows)
}
