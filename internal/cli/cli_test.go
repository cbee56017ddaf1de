package cli_test

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/server"
	"github.com/satay-go/satay/tests/harness"
	"github.com/satay-go/satay/tests/pgtest"
)

func TestMain(m *testing.M) { harness.Main(m) }

func command(t *testing.T, args ...string) *exec.Cmd {
	binary := harness.CLIBinary(t)
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Dir, cmd.Env = t.TempDir(), []string{"GORACE=atexit_sleep_ms=0"}
	harness.DieWithTests(cmd)
	return cmd
}

// satay runs a command to its end, and returns all that it printed, which must not hold the database's password.
func satay(t *testing.T, exitCode int, args ...string) string {
	t.Helper()
	cmd := command(t, args...)
	out, err := cmd.CombinedOutput()
	require.Equal(t, exitCode, cmd.ProcessState.ExitCode(), "%v\n%s", err, out)
	require.NotContains(t, string(out), pgtest.Password)
	return string(out)
}

func onSQLite(t *testing.T, options ...harness.Option) *harness.Server {
	return harness.Start(t, append(options, harness.Database(""))...)
}

func script(body string) string {
	return "export default async function (input, ctx) { const { tasks } = ctx;\n" + body + "\n}\n"
}

func files(t *testing.T, dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestServeIsTheService(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	cmd := command(t, "serve", "--addr", "127.0.0.1:0")
	cmd.Env = append(cmd.Env, "SATAY_DATA_DIR="+dir)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	url, found := strings.CutPrefix(strings.TrimSpace(line), "Satay is listening on ")
	require.True(t, found, line)

	response, err := http.Get(url + "/readyz")
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusOK, response.StatusCode)
	require.FileExists(t, filepath.Join(dir, "satay.db"))
	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	require.NoError(t, cmd.Wait())
}

func TestTheServiceStopsCleanlyAfterItsReaderHasGone(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"serve", "dev"} {
		cmd := command(t, name, "--addr", "127.0.0.1:0")
		output, err := cmd.StdoutPipe()
		require.NoError(t, err)
		cmd.Stderr = cmd.Stdout
		require.NoError(t, cmd.Start())
		_, err = bufio.NewReader(output).ReadString('\n')
		require.NoError(t, err)
		require.NoError(t, output.Close())
		require.NoError(t, cmd.Process.Signal(syscall.SIGINT))
		require.NoError(t, cmd.Wait(), name)
	}
}

func TestTheTokenIsNotSentToTheAddressOfAKilledService(t *testing.T) {
	t.Parallel()
	s, stranger := onSQLite(t, harness.NoToken()), harness.NewHandler(t)
	satay(t, 0, "runs", "list", "--data-dir", s.DataDir())
	s.Kill()
	require.NoError(t, os.WriteFile(filepath.Join(s.DataDir(), "address"), []byte(stranger.URL), 0o600))
	require.Contains(t, satay(t, 1, "runs", "list", "--data-dir", s.DataDir()), "no service is running")
	require.NoError(t, os.Remove(filepath.Join(s.DataDir(), "address.lock")))
	require.Contains(t, satay(t, 1, "runs", "list", "--data-dir", s.DataDir()), "no service is running")
	require.Empty(t, stranger.Requests())
}

// runningAt makes a data directory that looks as if its service ran at a URL, until kill is called.
func runningAt(t *testing.T, url string) (dir string, kill func()) {
	dir = t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "address"), []byte(url), 0o600))
	lock := flock.New(filepath.Join(dir, "address.lock"))
	require.NoError(t, lock.Lock())
	kill = func() { _ = lock.Unlock() } // It may be free already.
	t.Cleanup(kill)
	return dir, kill
}

func TestACommandThatOutlivesItsServiceSendsNothingToThatPort(t *testing.T) {
	t.Parallel()
	killed := harness.NewGate()
	port := harness.NewHandler(t, killed.Then(harness.HangUp), harness.Reply(http.StatusNotFound, ""))
	dir, kill := runningAt(t, port.URL)
	cmd := command(t, "runs", "result", "one", "--data-dir", dir, "--timeout", "3s")
	require.NoError(t, cmd.Start())
	port.Await(1)

	kill()
	killed.Open()

	require.Error(t, cmd.Wait())
	require.Equal(t, 1, port.Count())
}

func TestTheAddressIsForgottenBeforeAStoppingServiceFreesItsPort(t *testing.T) {
	t.Parallel()
	s, handler := onSQLite(t), harness.NewHandler(t, harness.Hang)
	s.PutTask("slow", handler.URL)
	s.PutWorkflow("flow", `export default (_, { tasks }) => tasks.slow();`)
	s.StartRun("flow", "null")
	handler.Await(1)
	s.Signal(syscall.SIGTERM)
	harness.Until(t, "the port is free", func() bool {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(s.URL(), "http://"))
		return err != nil || conn.Close() != nil
	})

	address, err := server.KeptAddress(s.DataDir())
	require.NoError(t, err)
	require.Empty(t, address)
	s.Kill()
}

func TestNodesThatShareADataDirectoryHandItsAddressOn(t *testing.T) {
	t.Parallel()
	database, dir := harness.Database(pgtest.Shared(t).Database(t)), harness.DataDir(t.TempDir())
	first, second := harness.Start(t, database, dir), harness.Start(t, database, dir)
	first.Kill()
	harness.Until(t, "the address is the second node's", func() bool {
		address, err := server.KeptAddress(first.DataDir())
		return err == nil && address == second.URL()
	})
}

func TestAnInterruptedShowDoesNotBlameTheStore(t *testing.T) {
	t.Parallel()
	silent := harness.NewHandler(t, harness.Hang)
	dir, _ := runningAt(t, silent.URL)
	var stderr strings.Builder
	cmd := command(t, "runs", "show", "one", "--data-dir", dir)
	cmd.Stderr = &stderr
	require.NoError(t, cmd.Start())
	silent.Await(1)
	require.NoError(t, cmd.Process.Signal(syscall.SIGINT))
	require.Error(t, cmd.Wait())
	require.Regexp(t, `^satay: error: Get \S+ interrupt signal received\n$`, stderr.String())
}

func TestAWrongCommandLineSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	url := "postgres://satay:" + pgtest.Password + "@" + strings.TrimPrefix(harness.DeadURL(t), "http://") + "/satay"
	for want, args := range map[string][]string{
		"Usage: satay <command>":              {},
		"--node-lease must be at least 100ms": {"serve", "--addr=127.0.0.1:0", "--node-lease=1ms"},
		"missing flags: --to":                 {"db", "backup"},
		"unexpected argument postgres://…":    {"db", "copy", "--from", "data", url},
		"--from takes a path":                 {"db", "copy", "--from", url, "--to", "data"},
		"--to takes a path":                   {"db", "backup", "--to", url},
	} {
		require.Contains(t, satay(t, 2, args...), want)
	}
}
