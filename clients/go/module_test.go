package satay_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestAProgramInAnotherModuleStartsFollowsWaitsAndForks(t *testing.T) {
	t.Parallel()
	server, handler := harness.Start(t, harness.Token(token)), harness.NewHandler(t, harness.Echo)
	server.PutTask("first", handler.URL)
	server.PutTask("second", handler.URL)
	server.PutWorkflow("pair", "export default async (n, { tasks }) => [await tasks.first(n), await tasks.second(n)];")

	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/outside")))
	sums, err := os.ReadFile(filepath.Join(harness.Root(t), "go.sum"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "go.sum"), sums, 0o600))
	run := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOFLAGS=-mod=mod "+os.Getenv("GOFLAGS"), "GOWORK=off")
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return string(out)
	}
	const module = "github.com/satay-go/satay"
	run("mod", "init", "example.com/shop")
	run("mod", "edit", "-require="+module+"@v0.0.0", fmt.Sprintf("-replace=%s=%s", module, harness.Root(t)))
	run("build", "-buildvcs=false", "-o", "shop")
	// A build with cgo off would show the same, at the price of compiling net/http again.
	require.Empty(t, run("list", "-deps", "-f", "{{if not .Standard}}{{range .CgoFiles}}{{.}}{{end}}{{end}}"))

	shop := exec.CommandContext(t.Context(), filepath.Join(dir, "shop"))
	shop.Env = []string{"SATAY_URL=" + server.URL(), "SATAY_TOKEN=" + token}
	out, err := shop.CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Equal(t, `first gave 9007199254740993
second gave 9007199254740993
run: [9007199254740993,9007199254740993]
fork: [9007199254740993,18446744073709551617]
`, string(out))
	require.Len(t, handler.Requests(), 3)
}
