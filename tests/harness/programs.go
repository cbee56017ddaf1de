package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Need skips the test unless all of the programs are on PATH. Under CI=true it fails the test instead.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			lacks(t, program+" on PATH")
		}
	}
}

// NeedNode is [Need] for Node and the checkout's npm packages.
func NeedNode(t testing.TB) {
	t.Helper()
	Need(t, "node", "npm")
	if _, err := os.Stat(filepath.Join(Root(t), "node_modules", ".package-lock.json")); err != nil {
		lacks(t, `the packages that "npm ci" installs`)
	}
}

func lacks(t testing.TB, what string) {
	t.Helper()
	require.NotEqual(t, "true", os.Getenv("CI"), "CI needs %s", what)
	t.Skip("this test needs " + what)
}
