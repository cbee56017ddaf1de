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
	first := store.Workflow{Name: "w", CodeVersion: "1", Source: "é\r\n", Steps: []string{"a"}, CreatedAt: clock.Origin}
	second := store.Workflow{Name: "w", CodeVersion: "2", Source: "2", CreatedAt: clock.Origin}
	other := store.Workflow{Name: "v", CodeVersion: "2", Source: "2", CreatedAt: clock.Origin}
	again := first
	again.CreatedAt = clock.Origin.Add(time.Hour)
	for _, w := range []store.Workflow{first, second, other, again} {
		createdAt, err := s.PutWorkflow(ctx, w)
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
	require.Equal(t, map[string]string{"v": "2"}, newest)
	kept, err := s.WorkflowVersion(ctx, "w", "2")
	require.NoError(t, err)
	require.Equal(t, second, kept)

	_, err = s.WorkflowVersion(ctx, "v", "1")
	var refusal *journal.Refusal
	require.ErrorAs(t, err, &refusal)
	require.Equal(t, journal.NotFound, refusal.Class)
}
