package tests

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestTheTimelineHasALineForEachEvent(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.ManualClock())
	noAnswer := harness.Fail("RateError", "no answer")
	s.PutTask("fetch_rate", harness.NewHandler(t, noAnswer, noAnswer, harness.OK("1.35")).URL, `"retries":2`)
	s.PutTask("convert", harness.NewHandler(t, harness.OK("135")).URL)
	quote := s.PutSteps("quote", "fetch_rate", "convert")

	run := s.Settle(s.StartRun("quote", "100").ID)

	failures := s.Events(run.ID).Of("TaskAttemptFailed")
	const failed = "error=RateError: no answer next_delay=%.3fs"
	require.Regexp(t, "^[0-9a-f]{32}$", run.ID)
	require.Equal(t, fmt.Sprintf(`Run %s — 12 event(s)
    1  2026-01-01T00:00:00+00:00  WorkflowCreated  workflow=quote code_version=%s
    2  2026-01-01T00:00:00+00:00  TaskScheduled  task=fetch_rate ordinal=0
    3  2026-01-01T00:00:00+00:00  TaskAttemptStarted  task=fetch_rate ordinal=0 attempt=1
    4  2026-01-01T00:00:00+00:00  TaskAttemptFailed  task=fetch_rate ordinal=0 attempt=1 `+failed+`
    5  2026-01-01T00:01:01+00:00  TaskAttemptStarted  task=fetch_rate ordinal=0 attempt=2
    6  2026-01-01T00:01:01+00:00  TaskAttemptFailed  task=fetch_rate ordinal=0 attempt=2 `+failed+`
    7  2026-01-01T00:02:02+00:00  TaskAttemptStarted  task=fetch_rate ordinal=0 attempt=3
    8  2026-01-01T00:02:02+00:00  TaskCompleted  task=fetch_rate ordinal=0
    9  2026-01-01T00:02:02+00:00  TaskScheduled  task=convert ordinal=0
   10  2026-01-01T00:02:02+00:00  TaskAttemptStarted  task=convert ordinal=0 attempt=1
   11  2026-01-01T00:02:02+00:00  TaskCompleted  task=convert ordinal=0
   12  2026-01-01T00:02:02+00:00  WorkflowCompleted
`, run.ID, quote.CodeVersion, *failures[0].Payload.NextDelay, *failures[1].Payload.NextDelay), s.Timeline(run.ID))
}

func TestTheTimelineEscapesControlCharactersInUsersText(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)

	run := execute(s.Client, "flow", `throw new Error("red\x1b[31m\r\n    3  forged\x07");`)

	timeline := s.Timeline(run.ID)
	require.Contains(t, timeline, "forged")
	require.Equal(t, 3, strings.Count(timeline, "\n"))
	require.False(t, strings.ContainsAny(timeline, "\x1b\r\x07"), timeline)
}
