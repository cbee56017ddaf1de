package tests

import (
	"encoding/base64"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// onSQLite keeps a test on SQLite, whichever store the others are run on.
var onSQLite = harness.Database("")

// files reads every file of the data directory, by its path.
func files(t *testing.T, s *harness.Server) map[string]string {
	t.Helper()
	contents := map[string]string{}
	require.NoError(t, filepath.WalkDir(s.DataDir(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		contents[path] = string(data)
		return err
	}))
	return contents
}

// filesWith lists the files of the data directory that hold a text, compressed or not.
func filesWith(t *testing.T, s *harness.Server, text string) []string {
	t.Helper()
	var found []string
	for path, content := range files(t, s) {
		if strings.Contains(content, text) {
			found = append(found, path)
		}
	}
	path := databaseFile(s)
	if !slices.Contains(found, path) && len(tablesWith(t, "sqlite3", "file:"+path+"?mode=ro", text)) > 0 {
		found = append(found, path)
	}
	return found
}

func TestTheDataDirectoryIsPrivateToItsOwner(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, onSQLite, harness.NoToken())

	contents := files(t, s)

	require.Contains(t, contents, filepath.Join(s.DataDir(), "satay.db"))
	require.Contains(t, contents, filepath.Join(s.DataDir(), "token"))
	contents[s.DataDir()] = ""
	for path := range contents {
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.Zero(t, info.Mode().Perm()&0o077, "%s is %s", path, info.Mode())
	}
}

func TestASecondServiceOnADataDirectoryIsRefused(t *testing.T) {
	t.Parallel()
	first := harness.Start(t, onSQLite)
	gate := harness.NewGate()
	h := harness.NewHandler(t, gate.Then(harness.Echo))
	putCall(first.Client, "work", h.URL)
	run := first.StartRun("work", "1")
	h.Await(1)

	log := refusedStart(t, onSQLite, harness.DataDir(first.DataDir()))

	require.Contains(t, log, first.DataDir())
	require.Contains(t, log, "--data-dir")
	gate.Open()
	requireResult(t, "1", first.Result(run.ID))
	require.Equal(t, 1, h.Count())
}

func TestTheDataDirectoryMayHaveAnyName(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "not yet", "日本 ?a=b#c%20")
	s := harness.Start(t, onSQLite, harness.DataDir(dir))
	run := execute(s.Client, "flow", `return 1;`)

	s.Restart()

	requireResult(t, "1", s.Run(run.ID))
	require.FileExists(t, filepath.Join(dir, "satay.db"))
}

func TestAFileThatIsNoDatabaseIsRefusedAndLeftAlone(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path, content := filepath.Join(dir, "satay.db"), strings.Repeat("someone's notes\n", 100)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))

	require.Contains(t, refusedStart(t, onSQLite, harness.DataDir(dir)), path)

	after, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, content, string(after))
}

func TestAKillDuringTheFirstStartNeedsNoRepair(t *testing.T) {
	t.Parallel()
	random := harness.Random(t)
	s := launchUntilDataDir(t)
	began := time.Now()
	harness.Until(t, "the server is ready", func() bool { return s.Stdout() != "" })
	setUp := time.Since(began)
	s.Kill()

	cutShort := 0
	harness.Until(t, "ten kills have come before the server was ready", func() bool {
		s := launchUntilDataDir(t)
		pause(random, setUp)
		s.Kill()
		if s.Stdout() != "" {
			setUp = setUp * 3 / 4
			return false
		}

		s.Restart()

		requireResult(t, "1", execute(s.WithToken(keptToken(t, s)), "flow", `return 1;`))
		s.Kill()
		cutShort++
		return cutShort == 10
	})
}

// launchUntilDataDir returns as soon as a new server has made its data directory, which the schema and the token follow
// within milliseconds. That is less than harness.Until may oversleep.
func launchUntilDataDir(t *testing.T) *harness.Server {
	s := harness.New(t, onSQLite, harness.NoToken())
	s.Launch()
	for deadline := time.Now().Add(harness.Patience); ; time.Sleep(200 * time.Microsecond) {
		_, err := os.Stat(s.DataDir())
		if err == nil {
			return s
		}
		require.True(t, time.Now().Before(deadline), "gave up waiting for the data directory: %v", err)
	}
}

func TestALargeValueIsStoredOnce(t *testing.T) {
	t.Parallel()
	const size = 1 << 20
	s := harness.Start(t, onSQLite)
	putCall(s.Client, "echo", harness.NewHandler(t).URL)
	noise := make([]byte, size*3/4) // Repeated text would be compressed to next to nothing.
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	value := harness.Quote(base64.StdEncoding.EncodeToString(noise))

	for range 2 {
		requireResult(t, value, s.Execute("echo", value))
	}

	s.Stop()
	total := 0
	for _, content := range files(t, s) {
		total += len(content)
	}
	require.Less(t, total, 2*size, "two runs hold the value in eight events")
}

func TestWithWriteRedactionASecretIsInNoFile(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, onSQLite, writeRedaction, harness.ManualClock(), harness.Env("SATAY_LOG_LEVEL=debug"))
	plantSecrets(t, s.Client)

	// A kill leaves the write-ahead log as it is, and a clean stop moves it into the database.
	s.Kill()
	require.NotEmpty(t, filesWith(t, s, notSecret))
	require.Empty(t, filesWith(t, s, secret))
	s.Restart()
	s.Stop()
	require.NotEmpty(t, filesWith(t, s, notSecret))
	require.Empty(t, filesWith(t, s, secret))
	require.NotContains(t, s.Log(), secret)
}

func TestWithoutWriteRedactionTheDatabaseKeepsTheRawValue(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, onSQLite, harness.ManualClock())
	plantSecrets(t, s.Client)

	s.Stop()

	require.Equal(t, []string{filepath.Join(s.DataDir(), "satay.db")}, filesWith(t, s, secret))
}

func TestASecretVariableIsInNoFile(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, onSQLite, harness.Env("SATAY_SECRET_PAY="+secret))
	reflect := func(w http.ResponseWriter, r *http.Request) {
		harness.Fail("Unauthorized", "bad key "+r.Header.Get("X-Pay"))(w, r)
	}
	putCall(s.Client, "pay", harness.NewHandler(t, reflect).URL, `"headers":{"X-Pay":"${secret:PAY}"}`)
	requireFailure(t, "Unauthorized", s.Execute("pay", "1"), "bad key")

	s.Kill()

	require.NotEmpty(t, filesWith(t, s, "${secret:PAY}"))
	require.Empty(t, filesWith(t, s, secret))
	require.Empty(t, filesWith(t, s, s.Token()))
}
