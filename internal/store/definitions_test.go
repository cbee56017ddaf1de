package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

func TestTaskDefinitionsAreReplacedAndDeleted(t *testing.T) {
	t.Parallel()
	s, ctx := open(t), t.Context()
	require.NoError(t, s.PutTask(ctx, "a", `{"retries":1}`))
	require.NoError(t, s.PutTask(ctx, "b", `{}`))
	require.NoError(t, s.PutTask(ctx, "a", `{"retries":2}`))
	require.NoError(t, s.DeleteTask(ctx, "b"))

	definitions, err := s.TaskDefinitions(ctx)
	require.NoError(t, err)
	require.Equal(t, map[string]string{"a": `{"retries":2}`}, definitions)
}

func TestWorkflowVersionsKeepTheirOrderAndOutliveTheWorkflow(t *testing.T) {
	t.Parallel()
	s, ctx := open(t), t.Context()
	version := func(name, source string, steps ...string) store.Workflow {
		codeVersion := "src:" + journal.Digest(source)[:16]
		return store.Workflow{Name: name, CodeVersion: codeVersion, Source: source, Steps: steps, CreatedAt: clock.Origin}
	}
	first, second, other := version("w", "é\r\n", "a"), version("w", "2"), version("v", "2")
	again := first
	again.CreatedAt = clock.Origin.Add(time.Hour)
	for _, w := range []store.Workflow{first, second, other, again} {
		createdAt, err := s.PutWorkflow(ctx, w, "")
		require.NoError(t, err)
		require.Equal(t, clock.Origin, createdAt)
	}

	versions, err := s.WorkflowVersions(ctx, "w")
	require.NoError(t, err)
	require.Equal(t, []store.Workflow{first, second}, versions)
	workflows, err := s.Workflows(ctx)
	require.NoError(t, err)
	require.Equal(t, []store.Workflow{other, first}, workflows)

	require.NoError(t, s.DeleteWorkflow(ctx, "w"))
	newest, err := s.NewestVersions(ctx)
	require.NoError(t, err)
	require.Equal(t, map[string]string{"v": other.CodeVersion}, newest)
	kept, err := s.WorkflowVersion(ctx, "w", second.CodeVersion)
	require.NoError(t, err)
	require.Equal(t, second, kept)

	_, err = s.WorkflowVersion(ctx, "v", first.CodeVersion)
	var refusal *journal.Refusal
	require.ErrorAs(t, err, &refusal)
	require.Equal(t, journal.NotFound, refusal.Class)
}
