package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	startTimeout = time.Minute
	stopTimeout  = 30 * time.Second
	logTailBytes = 2000
)

// settingPrefixes begin the names of the variables that would change how a system runs.
var settingPrefixes = []string{"SATAY_", "OTEL_", "PG", "DBOS_", "RESTATE_", "TEMPORAL_"}

// process is a child that serves HTTP on loopback.
type process struct {
	url     string
	dir     string // Its own working directory, removed when it stops.
	readyIn time.Duration
	ready   readiness
	// slack is how much longer than startTimeout a start may take.
	slack  time.Duration
	cmd    *exec.Cmd
	cancel context.CancelFunc
}

// readiness waits until a child that has just started can take requests, and says where.
type readiness func(ctx context.Context, stdout io.Reader) (url string, err error)

// startProcess runs a program whose first line of output ends "listening on URL", and waits for URL/readyz.
func startProcess(ctx context.Context, scratch, program string, args ...string) (*process, error) {
	return startUntil(ctx, announced, scratch, program, args...)
}

func startUntil(ctx context.Context, ready readiness, scratch, program string, args ...string) (*process, error) {
	program, err := filepath.Abs(program)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(scratch, "")
	if err != nil {
		return nil, err
	}
	p := &process{dir: dir, ready: ready}
	if err := p.start(ctx, program, args); err != nil {
		return nil, errors.Join(fmt.Errorf("start %s: %w", program, err), p.stop())
	}
	return p, nil
}

// restart kills the process, and starts it again on the same files and a new port.
func (p *process) restart(ctx context.Context) error {
	return p.restartAfter(ctx, func() error { return nil })
}

// restartAfter is restart with something to do while the process is down.
func (p *process) restartAfter(ctx context.Context, meanwhile func() error) error {
	if err := p.cmd.Process.Kill(); err != nil {
		return err
	}
	_ = p.cmd.Wait() // It reports the kill.
	p.cancel()
	return errors.Join(meanwhile(), p.start(ctx, p.cmd.Path, p.cmd.Args[1:]))
}

func (p *process) start(ctx context.Context, program string, args []string) error {
	ctx, p.cancel = context.WithCancel(ctx)
	p.cmd = exec.CommandContext(ctx, program, args...)
	log, err := os.Create(filepath.Join(p.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	p.cmd.Dir, p.cmd.Stderr = p.dir, log
	// The figures are for default settings, whatever the caller's shell holds.
	p.cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return slices.ContainsFunc(settingPrefixes, func(prefix string) bool { return strings.HasPrefix(v, prefix) })
	})
	p.cmd.Cancel = func() error { return p.cmd.Process.Signal(syscall.SIGTERM) }
	p.cmd.WaitDelay = stopTimeout
	return p.launch(ctx)
}

func (p *process) launch(ctx context.Context) error {
	stdout, err := p.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	began := time.Now()
	if err := p.cmd.Start(); err != nil {
		return err
	}
	defer time.AfterFunc(startTimeout+p.slack, p.cancel).Stop()
	p.url, err = p.ready(ctx, stdout)
	p.readyIn = time.Since(began)
	return err
}

func announced(ctx context.Context, stdout io.Reader) (string, error) {
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		return "", fmt.Errorf("read its address: %w", err)
	}
	_, url, found := strings.Cut(strings.TrimSpace(line), "listening on ")
	if !found {
		return "", fmt.Errorf("its first line gives no address: %q", line)
	}
	return url, newClient(url, "").do(ctx, http.MethodGet, "/readyz", nil, nil)
}

// stop ends the process and, if that went cleanly, removes its files.
func (p *process) stop() error {
	if err := p.terminate(); err != nil {
		return err
	}
	return os.RemoveAll(p.dir)
}

// terminate asks the process to end, and waits. It is an error, quoting its log, if the process did not end cleanly.
func (p *process) terminate() error {
	p.cancel()
	if p.cmd.Process != nil {
		// Wait reports the cancellation even after a clean exit, so the exit status decides.
		if err := p.cmd.Wait(); p.cmd.ProcessState == nil || !p.cmd.ProcessState.Success() {
			log, readErr := os.ReadFile(filepath.Join(p.dir, "log"))
			tail := log[max(0, len(log)-logTailBytes):]
			return errors.Join(fmt.Errorf("%s: %w; its log ends:\n%s", p.cmd.Path, err, tail), readErr)
		}
	}
	return nil
}

// pssMiB is the process's proportional set size, which counts a shared page once across those who share it.
func (p *process) pssMiB() (float64, error) {
	rollup, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", p.cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	return sumPSS(rollup)
}
