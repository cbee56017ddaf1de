package harness

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Server is one service and its store, over as many processes as the test starts in turn. Its Client always talks
// to the present process. The Client may be shared among goroutines; starting and stopping belong to the test's own.
type Server struct {
	*Client

	t       testing.TB
	config  config
	log     buffer
	process *process
	url     atomic.Value // a string, empty while no process listens
}

type process struct {
	cmd    *exec.Cmd
	stdout buffer
	exited chan struct{}
}

var listening = regexp.MustCompile(`(?m)^Satay is listening on (http://\S+)\n`)

// Start starts a server on a free loopback port with a fresh store, and waits until it is ready.
func Start(t testing.TB, options ...Option) *Server {
	t.Helper()
	s := New(t, options...)
	s.Restart()
	return s
}

// New prepares a server without starting it. A data race or a panic in any of its processes fails the test.
func New(t testing.TB, options ...Option) *Server {
	t.Helper()
	s := &Server{t: t, config: newConfig(t)}
	s.config.apply(options)
	s.url.Store("")
	s.Client = newClient(t, s.URL, s.config.token)
	s.unchecked = s.config.program != ""
	t.Cleanup(func() {
		s.Kill()
		log := s.Log()
		for _, sign := range []string{"WARNING: DATA RACE", "\npanic: ", "\nfatal error: "} {
			if at := strings.Index("\n"+log, sign); at >= 0 {
				t.Errorf("the server broke down:\n%.8000s", log[at:])
			}
		}
		if t.Failed() {
			t.Logf("the end of the server's log:\n%s", log[max(0, len(log)-3000):])
		}
	})
	return s
}

// Restart kills the present process, if there is one, and starts another on the same store and a new port. The
// options are added to those that the server has.
func (s *Server) Restart(options ...Option) {
	s.t.Helper()
	s.Launch(options...)
	// A stall of the machine can outlast a test's short lease during the start. A supervisor would start it again too.
	if !s.listens() && strings.HasSuffix(s.Log(), "lease has run out, or the database has gone silent\n") {
		s.Launch()
	}
	s.AwaitListening()
}

// AwaitListening waits until the process that was launched is ready.
func (s *Server) AwaitListening() {
	s.t.Helper()
	require.True(s.t, s.listens(), "the server ended before it was ready")
}

// listens waits until the process is ready or has ended.
func (s *Server) listens() bool {
	s.t.Helper()
	var match []string
	Until(s.t, "the server listens", func() bool {
		exited := s.Exited()
		match = listening.FindStringSubmatch(s.Stdout())
		return match != nil || exited
	})
	if match != nil {
		s.url.Store(match[1])
	}
	return match != nil
}

// Launch is Restart without the wait, for a start that is meant to fail or to be cut short.
func (s *Server) Launch(options ...Option) {
	s.t.Helper()
	s.Kill()
	s.config.apply(options)
	program := s.config.program
	if program == "" {
		program = Binary(s.t)
	}
	p := &process{cmd: exec.Command(program, s.config.flags...), exited: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env = s.config.workDir, s.config.environment()
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &s.log
	DieWithTests(p.cmd)
	require.NoError(s.t, p.cmd.Start())
	s.process = p
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait() // Wait reports the exit code.
	}()
}

// Kill ends the process with SIGKILL, if there is one, and waits until it is gone.
func (s *Server) Kill() {
	if s.process == nil {
		return
	}
	s.url.Store("")
	_ = s.process.cmd.Process.Kill() // It may have ended already.
	<-s.process.exited
	s.http.CloseIdleConnections()
}

// Stop asks the process to stop, and requires that it ends cleanly.
func (s *Server) Stop() {
	s.t.Helper()
	s.Signal(syscall.SIGTERM)
	require.Zero(s.t, s.Wait(), "the exit code after SIGTERM")
}

// Signal sends a signal to the process. With SIGSTOP it waits until the process has stopped.
func (s *Server) Signal(signal os.Signal) {
	s.t.Helper()
	require.NoError(s.t, s.process.cmd.Process.Signal(signal))
	if signal == syscall.SIGSTOP {
		require.NoError(s.t, awaitStop(s.PID()))
	}
}

// Wait waits until the process ends, and returns its exit code.
func (s *Server) Wait() int {
	s.t.Helper()
	select {
	case <-s.process.exited:
	case <-time.After(Patience):
		require.FailNow(s.t, "the server did not end")
	}
	s.url.Store("")
	return s.process.cmd.ProcessState.ExitCode()
}

// Exited reports whether the process has ended.
func (s *Server) Exited() bool {
	select {
	case <-s.process.exited:
		return true
	default:
		return false
	}
}

// URL is the present process's address, such as http://127.0.0.1:40000, or "" if none listens.
func (s *Server) URL() string {
	url, _ := s.url.Load().(string)
	return url
}

// PID is the id of the latest process.
func (s *Server) PID() int { return s.process.cmd.Process.Pid }

// DataDir is the server's data directory.
func (s *Server) DataDir() string { return s.config.dataDir }

// Stdout is what the latest process has printed.
func (s *Server) Stdout() string { return s.process.stdout.String() }

// Log is what all of the server's processes have logged. It is complete only once the latest has ended.
func (s *Server) Log() string { return s.log.String() }

// LogLines are the lines of the log that hold all of the given texts.
func (s *Server) LogLines(texts ...string) []string {
	var found []string
	for line := range strings.Lines(s.Log()) {
		matches := true
		for _, text := range texts {
			matches = matches && strings.Contains(line, text)
		}
		if matches {
			found = append(found, line)
		}
	}
	return found
}

// AwaitLog waits for a line of the log that holds all of the given texts.
func (s *Server) AwaitLog(texts ...string) {
	s.t.Helper()
	Until(s.t, "the log has "+strings.Join(texts, " and "), func() bool { return len(s.LogLines(texts...)) > 0 })
}

// buffer collects a child's output while tests read it.
type buffer struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.String()
}
