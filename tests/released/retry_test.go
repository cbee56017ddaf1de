package released

import (
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// The release would have retried these runs otherwise, so the right results are written here, and not in its record.
func TestRunsThatEndedUnderTheFirstReleaseRetryByTodaysRules(t *testing.T) {
	t.Parallel()
	files, r := readFixture(t, filepath.Join("testdata", "5ace3e4", fixtureName()))
	h := newHandlers(t)
	server := harness.Start(t, manualClock, restore(t, files, r.HandlerURL, h.URL).option())
	h.held.Open()
	h.late.Open()

	// sentBy has the requests of a retry, under the id of its source, as the record has the first ones.
	sentBy := func(retry harness.Run) (sent []call) {
		for _, c := range h.calls() {
			if c.RunID == retry.ID {
				c.RunID = retry.ForkedFrom
				sent = append(sent, c)
			}
		}
		return sent
	}
	first := func(runID, identity string) []call {
		return slices.DeleteFunc(slices.Clone(r.Sent), func(c call) bool {
			return c.RunID != runID || c.Identity != identity
		})
	}
	const newest = `"code_version":"newest"`
	mend := func(s *harness.Client, workflow, result string) {
		s.PutWorkflow(workflow, strings.Replace(workflows[workflow], "return "+result, `return "mended"`, 1))
	}

	t.Run("declines that were caught stay, and only the last mail is sent", func(t *testing.T) {
		retry := server.In(t).Retry("dunning-failed")
		require.Equal(t, `"closed"`, string(retry.Result))
		require.Equal(t, first("dunning-failed", "step:0"), sentBy(retry))
	})

	t.Run("a refund forbids the retry, under mended code too", func(t *testing.T) {
		s := server.In(t)
		mend(s, "refunding", `"shipped"`)
		for _, body := range []string{"", harness.Object(newest)} {
			answer := s.Post("/v1/runs/refunded/retry", body)
			problem := answer.Problem(http.StatusConflict)
			require.Equal(t, "MayHaveCompensatedError", problem.Code)
			require.Contains(t, problem.Detail, "after step:0 failed, run refunded went on to pay:1")
			require.Contains(t, answer.Body,
				`"would_send":[{"run_id":"refunded","identity":"step:0","task_name":"step","same_key":true}]`)
		}
		require.Empty(t, s.Runs("forked_from=refunded"))
	})

	t.Run("an unread event is read", func(t *testing.T) {
		retry := server.In(t).Retry("approved-early")
		require.Equal(t, `{"by":"finance"}`, string(retry.Result))
		require.Equal(t, first("approved-early", "pay:0"), sentBy(retry))
	})

	t.Run("the time in an input sends no mail again, and the failed one has its first bytes", func(t *testing.T) {
		retry := server.In(t).Retry("mailed")
		require.Equal(t, `["ana","ben","cai","dev","eve"]`, string(retry.Result))
		failed := slices.IndexFunc(r.Sent, func(c call) bool { return strings.Contains(c.Body, `"to":"ben"`) })
		require.Equal(t, []call{r.Sent[failed]}, sentBy(retry))
	})

	t.Run("a cancelled run moves to mended code with the day that it had left", func(t *testing.T) {
		s := server.In(t)
		mend(s, "dunning", `"closed"`)
		retry := s.Post("/v1/runs/dunning-cancelled/retry", harness.Object(newest)).Expect(http.StatusCreated).Run()
		s.Advance(day - 1)
		require.Equal(t, "waiting", s.Settle(retry.ID).Status)
		require.Empty(t, sentBy(retry))
		s.Advance(1)
		require.Equal(t, `"mended"`, string(s.Result(retry.ID).Result))
		sent := sentBy(retry)
		require.Len(t, sent, 1)
		require.Equal(t, `{"mail":"last notice"}`, sent[0].Body)
	})
}
