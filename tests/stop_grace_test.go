package tests

import (
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestAStopWithDefaultFlagsOutlastsACallOf25Seconds(t *testing.T) {
	s := harness.Start(t)
	h := harness.NewHandler(t, func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-time.After(25 * time.Second):
			harness.OK(`"paid"`)(w, r)
		case <-r.Context().Done():
		}
	}, harness.OK(`"paid again"`))
	putCall(s.Client, "pay", h.URL)
	run := s.StartRun("pay", "1")
	h.Await(1)
	s.Signal(syscall.SIGTERM)
	t.Parallel() // Only now, so that the call's time passes while other tests have their turn.

	require.Zero(t, s.Wait())
	s.Restart()

	requireResult(t, `"paid"`, s.Result(run.ID))
	require.Equal(t, 1, h.Count())
}
