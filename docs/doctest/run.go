package doctest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
	"github.com/satay-go/satay/tests/pgtest"
)

// session is one reader's way through one page.
type session struct {
	t        *testing.T
	dir      string              // where the commands run
	home     string              // curl's settings and the shell's variables
	path     string              // folders to put before PATH, each with its colon
	database string              // $DATABASE_URL
	programs map[string]*program // by the port that the page shows
}

// Run runs the shell blocks of the page at path, which is relative to the top of the checkout, and returns how many
// there were.
func Run(t *testing.T, path string) int {
	t.Helper()
	return runIn(t, t.TempDir(), path)
}

// RunInProject is Run in a copy of the page's own folder, without what a reader's own try has left there.
func RunInProject(t *testing.T, path string) int {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(harness.Root(t), filepath.Dir(path)))))
	require.NoError(t, os.RemoveAll(filepath.Join(dir, ".satay")))
	return runIn(t, dir, path)
}

func runIn(t *testing.T, dir, path string) int {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(harness.Root(t), path))
	require.NoError(t, err)
	steps, err := parse(string(page))
	require.NoError(t, err, path)

	s := &session{t: t, dir: dir, home: t.TempDir(), programs: map[string]*program{}}
	for _, step := range steps {
		s.provideFor(step)
	}
	for _, step := range steps {
		where := fmt.Sprintf("%s:%d\n%s", path, step.line, step.script)
		if strings.HasPrefix(step.script, "# With the service stopped:\n") {
			for _, p := range s.programs {
				p.stop()
			}
		}
		switch {
		case strings.HasPrefix(step.script, "go test ") || strings.HasPrefix(step.script, "make "):
			s.requireInCI(step, where)
		case strings.HasPrefix(step.script, "npm install "):
			s.linkPackages(strings.Fields(step.script)[2:])
		case goRun.MatchString(step.script):
			s.start(step, where)
		default:
			s.run(step, where)
		}
		s.awaitDeploy(where)
	}
	return len(steps)
}

var callsSatay = regexp.MustCompile(`(?m)^satay `)

// provideFor makes what a step takes for granted.
func (s *session) provideFor(step step) {
	if s.path == "" && callsSatay.MatchString(step.script) {
		s.path = filepath.Dir(harness.CLIBinary(s.t)) + ":"
	}
	if s.database == "" && strings.Contains(step.script, "$DATABASE_URL") {
		s.database = pgtest.Shared(s.t).Database(s.t)
	}
}

// Shell runs a script whose addresses are already the test's own, and returns its output.
func Shell(t *testing.T, script string) string {
	t.Helper()
	s := &session{t: t, dir: t.TempDir(), home: t.TempDir()}
	return s.output(script, true, script)
}

func (s *session) requireInCI(step step, where string) {
	ci, err := os.ReadFile(filepath.Join(harness.Root(s.t), ".ci", "run"))
	require.NoError(s.t, err)
	for line := range strings.Lines(step.script) {
		require.Regexp(s.t, "(?m)^"+regexp.QuoteMeta(strings.TrimSpace(line))+"( |$)", string(ci), where)
	}
}

func (s *session) run(step step, where string) {
	got := s.output(s.ownAddresses(step.script, where), step.format == "", where)
	if step.format != "" {
		require.NoError(s.t, Match(step.format, step.output, s.shownAddresses(got)), "%s\n%s", where, got)
	}
}

func (s *session) output(script string, failOnHTTPError bool, where string) string {
	curlrc := "silent\nshow-error\n"
	if failOnHTTPError {
		curlrc += "fail\n"
	}
	require.NoError(s.t, os.WriteFile(filepath.Join(s.home, ".curlrc"), []byte(curlrc), 0o600))

	ctx, cancel := context.WithTimeout(s.t.Context(), harness.Patience)
	defer cancel()
	cmd := s.bash(ctx, script+"\nexport -p >~/variables")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(s.t, err, "%s\n%s%s", where, out, &stderr)
	return string(out)
}

func (s *session) need(programs ...string) {
	for _, name := range programs {
		if _, err := exec.LookPath(name); err != nil {
			require.NotEqual(s.t, "true", os.Getenv("CI"), "CI must install %s", name)
			s.t.Skipf("the docs' commands need %s", name)
		}
	}
}

// bash inherits no variable but PATH, so neither a proxy nor a SATAY_ setting of the developer's can interfere.
func (s *session) bash(ctx context.Context, script string, args ...string) *exec.Cmd {
	s.need("bash", "curl")
	const preamble = "set -aeuo pipefail; if [ -f ~/variables ]; then . ~/variables; fi\n"
	cmd := exec.CommandContext(ctx, "bash", append([]string{"-c", preamble + script, "bash"}, args...)...)
	cmd.Dir, cmd.WaitDelay = s.dir, harness.Patience
	cmd.Env = []string{
		"PATH=" + s.path + os.Getenv("PATH"), "HOME=" + s.home, "DATABASE_URL=" + s.database, "GORACE=atexit_sleep_ms=0",
	}
	harness.DieWithTests(cmd)
	return cmd
}

var (
	loopback = regexp.MustCompile(`(?:localhost|127\.0\.0\.1):(\d+)`)
	anyURL   = regexp.MustCompile(`https?://`)
)

// ownAddresses points a script at this session's programs, and fails the test if it names any other address.
func (s *session) ownAddresses(script, where string) string {
	for _, at := range anyURL.FindAllStringIndex(script, -1) {
		require.Regexp(s.t, `\A`+loopback.String(), script[at[1]:], "a URL that is not on loopback, in %s", where)
	}
	return loopback.ReplaceAllStringFunc(script, func(address string) string {
		_, port, _ := strings.Cut(address, ":")
		require.Contains(s.t, s.programs, port, "the page has started nothing on that port, in %s", where)
		return s.programs[port].address
	})
}

// shownAddresses turns this session's addresses back into those that a reader would see.
func (s *session) shownAddresses(output string) string {
	for port, p := range s.programs {
		output = strings.ReplaceAll(output, p.address, "127.0.0.1:"+port)
	}
	return output
}
