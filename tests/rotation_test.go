package tests

import (
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestASecretAndATokenAreRotatedUnderLoadWithNoFailedRequest(t *testing.T) {
	t.Parallel()
	const oldToken, newToken = "the-old-run-token", "the-new-run-token"
	dir := t.TempDir()
	write := func(name, text string) { // As a shell's ">" does, it empties the file first.
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	write("PAY", "old-key\n")
	write("RUN_TOKENS", oldToken+"\n")
	s := harness.Start(t,
		harness.Flags("--secrets-dir", dir, "--run-token", "${secret:RUN_TOKENS}"),
		harness.Flags("--read-token", "reader-token-no-1, reader-token-no-2"))
	h := harness.NewHandler(t)
	putCall(s.Client, "pay", h.URL, `"headers":{"X-Key":"${secret:PAY}"}`)

	var token atomic.Value
	var stop atomic.Bool
	var using sync.RWMutex // held by each request, so that the clients can all move to the new token
	var clients sync.WaitGroup
	token.Store(oldToken)
	for range 4 {
		clients.Go(func() {
			for !stop.Load() {
				var run harness.Run
				using.RLock()
				err := s.WithToken(token.Load().(string)).
					TryInto(&run, http.MethodPost, "/v1/runs?wait=30", harness.StartBody("pay", "1"))
				using.RUnlock()
				if !assert.NoError(t, err) || !assert.Equal(t, "completed", run.Status, run.Error) {
					return
				}
			}
		})
	}
	finish := func() { stop.Store(true); clients.Wait() }
	defer finish()
	underLoad := func(name, text string) {
		for range 10 {
			write(name, text)
			h.Await(h.Count() + 2)
		}
	}
	h.Await(4)
	underLoad("PAY", "new-key\n")
	underLoad("RUN_TOKENS", "# Until Friday, both.\n"+newToken+"\n"+oldToken+"\n")
	using.Lock()
	token.Store(newToken)
	using.Unlock()
	underLoad("RUN_TOKENS", newToken+"\n")
	finish()

	keys := collect(h.Requests(), func(r harness.Request) string { return r.Header.Get("X-Key") })
	require.Equal(t, []string{"old-key", "new-key"}, []string{keys[0], keys[len(keys)-1]})
	require.Subset(t, []string{"old-key", "new-key"}, keys)
	for given, status := range map[string]int{
		oldToken: 401, "${secret:RUN_TOKENS}": 401, "both.": 401, "reader-token-no-1": 200, "reader-token-no-2": 200,
	} {
		s.WithToken(given).Get("/v1/access").Expect(status)
	}

	require.NoError(t, os.Remove(filepath.Join(dir, "PAY")))
	s.Stop()
	s.Restart()
	s.AwaitLog("cannot fill in a task's secret", "task=pay", "SATAY_SECRET_PAY is unset")
}
