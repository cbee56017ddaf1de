package doctest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

// The ports of the service, and of the handler that "satay init" writes.
const (
	defaultPort = "8787"
	handlerPort = "9000"
)

var (
	goRun     = regexp.MustCompile(`go run (\./\S+)|(?m:^(satay serve|satay dev|node handler\.mjs)\b)`)
	addrFlag  = regexp.MustCompile(` --addr ` + loopback.String())
	listening = regexp.MustCompile(`listening on http://(\S+)\n`)
)

// program is a server that a page started.
type program struct {
	address string
	stop    func()
	// watches says that it deploys the folder on every save.
	watches bool
}

// start runs a block that serves. A program that was on the same port is stopped first, as the reader would have to.
func (s *session) start(step step, where string) {
	started := goRun.FindStringSubmatch(step.script)
	port, command, launch := defaultPort, strings.Fields(started[2]), `exec "$@" --addr 127.0.0.1:0`
	if started[1] != "" {
		command = []string{s.build(started[1])}
	} else if command[0] == "node" {
		s.need("node")
		port, launch = handlerPort, `PORT=0 exec "$@"`
	}
	if flag := addrFlag.FindStringSubmatch(step.script); flag != nil {
		port = flag[1]
	}
	if previous := s.programs[port]; previous != nil {
		previous.stop()
		delete(s.programs, port)
	}
	script := s.ownAddresses(addrFlag.ReplaceAllString(step.script, ""), where)
	script = goRun.ReplaceAllLiteralString(script, launch)

	ctx, cancel := context.WithCancel(context.Background())
	s.t.Cleanup(cancel)
	cmd := s.bash(ctx, script, command...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	stdout, stderr := s.capture(), s.capture()
	cmd.Stdout, cmd.Stderr = stdout, stderr
	require.NoError(s.t, cmd.Start(), where)

	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // Stopping it is an error here; its log says whether it broke down.
	}()
	p := &program{stop: sync.OnceFunc(func() {
		cancel()
		<-exited
		require.NotRegexp(s.t, `(?m)DATA RACE|^panic: `, s.read(stderr), where)
	})}
	s.t.Cleanup(p.stop)

	harness.Until(s.t, "the program has printed its address and the lines shown, in "+where, func() bool {
		select {
		case <-exited:
			require.FailNow(s.t, "the program ended", "%s\n%s", where, s.read(stderr))
		default:
		}
		printed := s.read(stdout)
		return listening.MatchString(printed) && strings.Count(printed, "\n") >= strings.Count(step.output, "\n")
	})
	p.address = listening.FindStringSubmatch(s.read(stdout))[1]
	p.watches = strings.Contains(step.script, "satay dev --app .")
	s.programs[port] = p
	s.pointProjectAt(port)
	if step.format != "" {
		require.NoError(s.t, Match(step.format, step.output, s.shownAddresses(s.read(stdout))), where)
	}
}

func (s *session) build(pkg string) string {
	if pkg == "./cmd/server" {
		return harness.Binary(s.t)
	}
	path := filepath.Join(s.t.TempDir(), "program")
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", path, pkg)
	cmd.Dir = harness.Root(s.t)
	out, err := cmd.CombinedOutput()
	require.NoError(s.t, err, "%s", out)
	return path
}

// capture is a file for a program's output, which can be read while the program writes.
func (s *session) capture() *os.File {
	file, err := os.CreateTemp(s.home, "output")
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = file.Close() })
	return file
}

func (s *session) read(file *os.File) string {
	data, err := os.ReadFile(file.Name())
	require.NoError(s.t, err)
	return string(data)
}
