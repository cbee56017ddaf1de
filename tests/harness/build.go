// Package harness runs the real server binary for black-box tests, and talks to it through the public API alone.
//
// A test package hands its TestMain to [Main]. A test then calls [Start] for a server of its own and [NewHandler] for
// the endpoints of its tasks. Every response is checked against openapi.yaml, and everything is cleaned up when the
// test ends.
package harness

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/pgtest"
)

var binDir string

// isolatedVariable is set for a test process that another has run under unshare. It names the server that one built.
const isolatedVariable = "SATAY_TEST_ISOLATED"

// Main runs a package's tests and removes the binary that they built, and their PostgreSQL cluster.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "satay-test-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	defer pgtest.Close()
	binDir = dir
	m.Run()
}

// Root is the top directory of the checkout.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := root()
	require.NoError(t, err)
	return dir
}

var root = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the module: %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(out))), nil
})

// Binary is the path of cmd/server, built once for each test process, with the race detector if the tests have it.
func Binary(t testing.TB) string {
	t.Helper()
	require.NotEmpty(t, binDir, "the package needs: func TestMain(m *testing.M) { harness.Main(m) }")
	path, err := build()
	require.NoError(t, err)
	return path
}

var build = sync.OnceValues(func() (string, error) {
	if path := os.Getenv(isolatedVariable); path != "" {
		return path, nil
	}
	dir, err := root()
	if err != nil {
		return "", err
	}
	if err := noteSources(dir); err != nil {
		return "", fmt.Errorf("list the server's sources: %w", err)
	}
	path := filepath.Join(binDir, "server")
	cmd := exec.Command("go", "build", fmt.Sprintf("-race=%t", Race()), "-buildvcs=false", "-o", path, "./cmd/server")
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the server: %w\n%s", err, out)
	}
	return path, nil
})

// OtherBinary is the path of a second build of cmd/server, linked so that its code and data lie elsewhere.
func OtherBinary(t testing.TB) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "server")
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w -randlayout=1", "-o", path, "./cmd/server")
	cmd.Dir = Root(t)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return path
}

// noteSources opens each directory that the server is built from. "go test" reuses a result until something that the
// test opened has changed, and knows nothing of what a child process reads.
func noteSources(top string) error {
	return filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || path == top {
			return err
		}
		if name := entry.Name(); strings.HasPrefix(name, ".") || name == "node_modules" {
			return fs.SkipDir
		}
		return nil
	})
}

// Race reports whether the tests, and so the server, are built with the race detector.
func Race() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// NoteSources makes "go test" run a test again when a source changes. [Binary] does so by itself.
func NoteSources(t testing.TB) {
	t.Helper()
	require.NoError(t, noteSources(Root(t)))
}
