package store_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/telemetry"
)

func TestTheBacklogNamesOnlyRegisteredTasks(t *testing.T) {
	t.Parallel()
	s, o := open(t), newRun("r")
	now := o.Run.CreatedAt
	create(t, s, o).step(journal.Change{Put: []journal.Work{
		{Item: "real:0", State: journal.WorkDue, Task: "real", DueAt: now},
		{Item: "made_up:0", State: journal.WorkDue, Task: "made_up", DueAt: now},
	}})
	require.NoError(t, s.PutTask(t.Context(), "real", "{}"))
	backlog, err := s.Backlog(t.Context(), now)
	require.NoError(t, err)
	require.Equal(t, []telemetry.TaskQueue{{Queue: telemetry.Queue{Name: "real", Due: 1}}}, backlog.Tasks)
}
