package tests

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestAFloodOfStartsIsShedAndWhatWasAcknowledgedFinishes(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flags("--max-queued-starts", "1"))
	h := harness.NewHandler(t)
	s.PutTask("echo", h.URL)
	s.PutWorkflow("slow", `export default (_, { tasks }) => { for (let i = 0; i < 1e5; i++); return tasks.echo(1); }`)

	var (
		shed    atomic.Pointer[harness.Response]
		created atomic.Int64
		clients sync.WaitGroup
	)
	for range 150 {
		clients.Go(func() {
			for shed.Load() == nil && created.Load() < 800 {
				answer, err := s.Try(t.Context(), http.MethodPost, "/v1/runs", harness.StartBody("slow", "1"))
				switch {
				case !assert.NoError(t, err):
					return
				case answer.Status == http.StatusCreated:
					created.Add(1)
				default:
					shed.Store(answer)
				}
			}
		})
	}
	clients.Wait()

	require.NotNil(t, shed.Load())
	require.Equal(t, "OverloadedError", shed.Load().Problem(http.StatusServiceUnavailable).Code)
	require.Equal(t, "1", shed.Load().Header.Get("Retry-After"))
	harness.Until(t, "every acknowledged run has completed", func() bool {
		return len(s.Runs("status=completed&limit=1000")) == int(created.Load())
	})
	require.Equal(t, int(created.Load()), h.Count(), "a start that was shed made no run")
}
