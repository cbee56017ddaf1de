// What these tests exercise is JavaScript, in which the race detector finds nothing.
//go:build !race

package typescript_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func command(t *testing.T, dir, name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 5*harness.Patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Stderr = dir, t.Output()
	cmd.Env = append(os.Environ(), "npm_config_offline=true", "npm_config_update_notifier=false")
	harness.DieWithTests(cmd)
	return cmd
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.Output()
	require.NoError(t, err, "%s\n%s", cmd, out)
	return strings.TrimSpace(string(out))
}

// install makes a project outside the checkout, and installs the packed client in it.
func install(t *testing.T) (project string) {
	harness.NeedNode(t)
	root, project := harness.Root(t), t.TempDir()
	require.NoError(t, os.CopyFS(project, os.DirFS("test")))
	require.NoError(t, os.WriteFile(filepath.Join(project, "package.json"), []byte(`{"type": "module"}`), 0o600))
	archive := output(t, command(t, root, "npm", "pack", "--silent", "--workspace", "clients/typescript",
		"--pack-destination", project))

	// With these in place npm needs no registry. It removes any that the archive does not ask for.
	for _, name := range []string{"eventsource-parser", "jsonc-parser", "openapi-fetch", "openapi-typescript-helpers"} {
		dir := filepath.Join("node_modules", name)
		require.NoError(t, os.CopyFS(filepath.Join(project, dir), os.DirFS(filepath.Join(root, dir))))
	}
	output(t, command(t, project, "npm", "install", "--no-audit", "--no-fund", "./"+archive))
	return project
}

// saveExample writes the README's block of a language into the project.
func saveExample(t *testing.T, project, language string) (name string) {
	readme, err := os.ReadFile("README.md")
	require.NoError(t, err)
	block := regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindSubmatch(readme)
	require.NotNil(t, block)
	name = "readme." + language
	require.NoError(t, os.WriteFile(filepath.Join(project, name), block[1], 0o600))
	return name
}

func TestTheInstalledPackage(t *testing.T) {
	project := install(t)

	t.Run("starts, follows, awaits and forks a run as its README shows", func(t *testing.T) {
		s := harness.Start(t, harness.Flags("--demo"))
		node := command(t, project, "node", saveExample(t, project, "js"))
		node.Env = append(node.Env, "SATAY_URL="+s.URL(), "SATAY_TOKEN=")
		printed := output(t, node)

		runs := s.Runs("")
		require.Len(t, runs, 2)
		fork, source := runs[0], runs[1]
		require.Equal(t, source.ID, fork.ForkedFrom)
		var want strings.Builder
		for _, event := range s.Events(source.ID) {
			fmt.Fprintln(&want, event.Seq, event.Type)
		}
		require.Equal(t, want.String()+"135\n270", printed)
	})

	t.Run("has types that check a program and a workflow", func(t *testing.T) {
		tsc := filepath.Join(harness.Root(t), "node_modules", ".bin", "tsc")
		output(t, command(t, project, tsc, "--noEmit", "--strict", "--module", "nodenext", "--skipDefaultLibCheck",
			"types.ts", saveExample(t, project, "ts")))
	})

	t.Run("resumes, resends and reports errors", func(t *testing.T) {
		s := harness.Start(t)
		s.PutTask("listed", harness.DeadURL(t))
		// Only this goroutine may restart the server.
		asked, restarted := make(chan struct{}), make(chan string, 1)
		restarter := harness.NewHandler(t, func(w http.ResponseWriter, r *http.Request) {
			select {
			case asked <- struct{}{}:
			case <-r.Context().Done():
				return
			}
			select {
			case url := <-restarted:
				_, _ = io.WriteString(w, url)
			case <-r.Context().Done():
			}
		})
		node := command(t, project, "node", "--test-reporter=spec", "client.test.js")
		node.Env = append(node.Env, "SATAY_URL="+s.URL(), "SATAY_TOKEN="+s.Token(), "RESTART_URL="+restarter.URL)
		node.Stdout = node.Stderr
		ended := make(chan error, 1)
		go func() { ended <- node.Run() }()
		for {
			select {
			case <-asked:
				s.Restart()
				restarted <- s.URL()
			case err := <-ended:
				require.NoError(t, err)
				require.Equal(t, 1, restarter.Count(), "the JavaScript tests did not all run")
				return
			}
		}
	})
}
