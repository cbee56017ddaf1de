// These tests build satay as a user does, without the race detector.
//go:build !race

package packaging_test

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(data)
}

// blocks are the code blocks under a heading of docs/install.md.
func blocks(t *testing.T, heading string) (found []string) {
	_, section, _ := strings.Cut(read(t, "../docs/install.md"), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, block := range regexp.MustCompile("(?s)```\n(.*?)```").FindAllStringSubmatch(section, -1) {
		found = append(found, block[1])
	}
	require.NotEmpty(t, found, heading)
	return found
}

// user is someone with an empty home, who has Go and its caches but nothing of Satay's.
type user struct {
	t   *testing.T
	env []string
}

func newUser(t *testing.T) *user {
	harness.Need(t, "bash", "git", "sha256sum", "tar")
	home := t.TempDir()
	u := &user{t, []string{
		"HOME=" + home, "PATH=" + filepath.Join(home, ".local", "bin") + ":" + os.Getenv("PATH"),
		"GOPROXY=off", "SATAY_ADDR=127.0.0.1:0",
	}}
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "GOENV", "GOFLAGS", "CGO_CFLAGS"} {
		value, err := exec.Command("go", "env", name).Output()
		require.NoError(t, err)
		u.env = append(u.env, name+"="+strings.TrimSpace(string(value)))
	}
	u.run(home, "go telemetry off") // Its background process would write to the home while that is removed.
	return u
}

func (u *user) command(dir, script string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(u.t.Context(), 8*harness.Patience)
	u.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "bash", append([]string{"-euc", script, "bash"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, u.env, u.t.Output()
	harness.DieWithTests(cmd)
	return cmd
}

func (u *user) run(dir, script string, args ...string) string {
	u.t.Helper()
	out, err := u.command(dir, script, args...).Output()
	require.NoError(u.t, err, "%s\n%s", script, out)
	return string(out)
}

func TestANewUserInstallsFromTheArchive(t *testing.T) {
	t.Parallel()
	u, downloads := newUser(t), t.TempDir()
	harness.NoteSources(t)
	release := exec.Command("./release.sh", downloads)
	out, err := release.CombinedOutput()
	require.NoError(t, err, "%s", out)

	u.run(downloads, blocks(t, "From an archive")[0])
	version := strings.Trim(strings.Fields(u.run(downloads, "satay version"))[1], "()")
	units, err := fs.Glob(os.DirFS(downloads), "satay_"+version+"_*/satay.service")
	require.NoError(t, err)
	require.Len(t, units, 1, "the archive is named for the binary's version, and holds the unit")
	u.triesAFirstProject()

	t.Run("and it knows the variables that the packaging sets", func(t *testing.T) {
		help := u.run(downloads, "satay serve --help")
		for _, file := range []string{"../Dockerfile", "compose.yaml", "satay.service", "../docs/install.md"} {
			names := regexp.MustCompile(`SATAY_\w+`).FindAllString(strings.ReplaceAll(read(t, file), "SATAY_NAME", ""), -1)
			require.NotEmpty(t, names, file)
			for _, name := range names {
				require.Contains(t, help, "($"+name+")", file)
			}
		}
	})
}

func TestANewUserInstallsFromAGitURL(t *testing.T) {
	harness.Long(t)
	t.Parallel()
	u, repository := newUser(t), t.TempDir()
	harness.NoteSources(t)
	// The repository has what committing this checkout would put in one, so a source that git ignores is missed.
	u.run(harness.Root(t), `export GIT_DIR="$1" GIT_WORK_TREE=.
		git init --quiet --initial-branch main
		git add --all
		git -c user.name=test -c user.email=test@localhost -c gc.auto=0 commit --quiet --message test`, repository)

	u.env = append(u.env, "REPOSITORY=file://"+repository)
	u.run(t.TempDir(), blocks(t, "From a git URL")[0])
	u.triesAFirstProject()
}

func (u *user) triesAFirstProject() {
	t, project := u.t, u.t.TempDir()
	terminals := blocks(t, "A first project")
	screen, err := os.Create(filepath.Join(t.TempDir(), "screen"))
	require.NoError(t, err)
	defer screen.Close()
	dev := u.command(project, strings.Replace(terminals[0], "satay dev", "exec satay dev", 1))
	dev.Stdout = screen
	require.NoError(t, dev.Start())
	defer func() {
		require.NoError(t, dev.Process.Signal(syscall.SIGINT))
		require.NoError(t, dev.Wait(), "satay dev after Ctrl-C")
	}()
	awaitDeploys := func(n int) {
		harness.Until(t, "satay dev has deployed", func() bool {
			return strings.Count(read(t, screen.Name()), "\nDeployed: ") >= n
		})
	}

	awaitDeploys(1)
	require.Contains(t, u.run(project, terminals[1]), "Hello, Ada!")

	workflow := filepath.Join(project, "workflows", "hello.ts")
	edited := bytes.ReplaceAll([]byte(read(t, workflow)), []byte("Hello, "), []byte("Selamat datang, "))
	require.NoError(t, os.WriteFile(workflow, edited, 0o600))
	awaitDeploys(2)
	require.Contains(t, u.run(project, terminals[1]), "Selamat datang, Ada!")
}
