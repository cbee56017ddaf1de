package tests

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestUnderKillsOnTwoNodesEachMessageIsHandledOnceAndGetsItsOwnReply(t *testing.T) {
	clusterTest(t)
	const messages, beyondTheEnd = 100, 10
	a, _, c := startPair(t, harness.Lease(shortLease))
	a.PutTask("echo", harness.NewHandler(t, harness.Echo).URL)
	// It continues as new, and at last returns, while a handler is under way and more messages wait.
	a.PutWorkflow("chat", script(fmt.Sprintf(`let count = input ?? 0;
		await new Promise((done) => ctx.onEvent("say", async (n) => {
			const turn = ++count;
			if (turn %% 20 === 0) done();
			return { turn, n: await tasks.echo(n) };
		}));
		if (count < %d) ctx.continueAsNew(count);`, messages)))
	a.StartRun("chat", "null", `"run_id":"chat"`)

	var (
		answered atomic.Int64
		asking   sync.WaitGroup
		answers  [messages + beyondTheEnd]*harness.Response
	)
	t.Cleanup(asking.Wait)
	for n := range answers {
		asking.Go(func() {
			for t.Context().Err() == nil {
				r, err := c.Try(t.Context(), "POST", harness.EventsPath("chat")+"?wait=30",
					harness.EventBody("say", fmt.Sprint(n)), fmt.Sprint("Idempotency-Key: ", n))
				if err == nil && (r.Status == http.StatusOK || r.Status == http.StatusConflict) {
					answers[n] = r
					answered.Add(1)
					return
				}
				time.Sleep(50 * time.Millisecond) // This only paces the tries.
			}
		})
	}
	for kill, goal := range []int64{15, 50} {
		harness.Until(t, "more messages are answered", func() bool { return answered.Load() >= goal })
		c.nodes[kill].Kill()
		c.nodes[kill].Restart()
	}
	harness.Until(t, "all messages are answered", func() bool { return answered.Load() == int64(len(answers)) })

	turns := map[int]bool{}
	for n, r := range answers {
		if r.Status == http.StatusConflict {
			require.Contains(t, r.Body, "RunEndedError")
			continue
		}
		var answer struct{ Reply struct{ Turn, N int } }
		require.NoError(t, json.Unmarshal([]byte(r.Body), &answer))
		require.Equal(t, n, answer.Reply.N)
		require.True(t, answer.Reply.Turn >= 1 && answer.Reply.Turn <= messages && !turns[answer.Reply.Turn], r)
		turns[answer.Reply.Turn] = true
	}
	require.Len(t, turns, messages)
}
