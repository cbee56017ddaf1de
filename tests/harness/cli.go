package harness

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// CLIBinary is the path of cmd/satay, built like [Binary].
func CLIBinary(t testing.TB) string {
	t.Helper()
	Binary(t) // The two share nearly all of their packages, which would otherwise be compiled twice at once.
	path, err := buildCLI()
	require.NoError(t, err)
	return path
}

var buildCLI = sync.OnceValues(func() (string, error) {
	dir, err := root()
	if err != nil {
		return "", err
	}
	path := filepath.Join(binDir, "satay")
	cmd := exec.Command("go", "build", fmt.Sprintf("-race=%t", Race()), "-buildvcs=false", "-o", path, "./cmd/satay")
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build satay: %w\n%s", err, out)
	}
	return path, nil
})
