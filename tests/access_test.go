package tests

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// keptToken is the token that a server made for itself.
func keptToken(t *testing.T, s *harness.Server) string {
	t.Helper()
	token, err := os.ReadFile(filepath.Join(s.DataDir(), "token"))
	require.NoError(t, err)
	return strings.TrimSpace(string(token))
}

func TestATokenThatIsNearlyRightIsWrong(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	for _, token := range []string{s.Token()[1:], s.Token() + "x"} {
		s.WithToken(token).Get("/v1/runs").Problem(http.StatusUnauthorized)
	}
	// The run and read tokens are not set, and no token must pass for them.
	s.WithToken("").Get("/v1/runs", "Authorization: Bearer ").Problem(http.StatusUnauthorized)
}

func TestATokenIsMadeAtTheFirstStartAndKept(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.NoToken(), harness.Env("SATAY_LOG_LEVEL=debug"))
	token := keptToken(t, s)
	require.GreaterOrEqual(t, len(token), 22)
	require.NotEqual(t, token, keptToken(t, harness.Start(t, harness.NoToken())))
	s.Get("/v1/runs").Problem(http.StatusUnauthorized)

	s.Restart()

	s.WithToken(token).Get("/v1/runs").Expect(http.StatusOK)
	s.Get("/docs?token=" + token).Expect(http.StatusOK)
	s.Stop()
	require.Contains(t, s.Stdout(), "satay studio")
	require.NotContains(t, s.Stdout()+s.Log(), token)
}

func TestATokenFileWithAByteOrderMarkStopsTheStart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "token"), []byte("\uFEFF"+secret+"\r\n"), 0o600))

	log := refusedStart(t, harness.NoToken(), harness.DataDir(dir))

	require.Contains(t, log, "byte-order mark")
	require.NotContains(t, log, secret)
}

func TestWithoutAuthAForeignHostOrOriginIsForbidden(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--no-auth", "--demo"} {
		s := harness.Start(t, harness.Flags(flag))
		port := s.URL()[strings.LastIndex(s.URL(), ":"):]
		const path, body = "/v1/workflows/flow", `{"source":"export default () => 1"}`

		for _, header := range []string{
			"Host: shop.example", "Host: localhost.shop.example" + port,
			"Origin: https://shop.example", "Origin: http://127.0.0.1.shop.example" + port, "Origin: null",
		} {
			s.Put(path, body, header).Problem(http.StatusForbidden)
			s.Get("/v1/runs", header).Problem(http.StatusForbidden)
		}

		s.Put(path, body).Expect(http.StatusCreated)
		s.Put(path, body, "Origin: "+s.URL()).Expect(http.StatusOK)
		s.Put(path, body, "Host: localhost"+port, "Origin: http://localhost"+port).Expect(http.StatusOK)
	}
}

func TestWithATokenAnyHostIsServed(t *testing.T) {
	t.Parallel()
	harness.Start(t).Get("/v1/runs", "Host: satay.example").Expect(http.StatusOK)
}

func TestNoAuthIsAllowedOnLoopbackOnly(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--no-auth", "--demo"} {
		for _, addr := range []string{"0.0.0.0:0", ":0"} {
			require.Contains(t, refusedStart(t, harness.Flags(flag, "--addr", addr)), "loopback")
		}
	}
}
