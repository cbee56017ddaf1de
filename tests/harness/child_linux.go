package harness

import (
	"os/exec"
	"syscall"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// DieWithTests makes the kernel kill cmd when the test process ends, even by a timeout's panic, which runs no cleanup.
func DieWithTests(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}

// CapMemory has the kernel refuse the present process more writable memory than this. It does nothing under the race
// detector, whose own memory would count.
func (s *Server) CapMemory(bytes uint64) {
	s.t.Helper()
	if !Race() {
		require.NoError(s.t, unix.Prlimit(s.PID(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: bytes, Max: bytes}, nil))
	}
}

// awaitStop returns once SIGSTOP has stopped every thread of a child. On a busy machine some run on after it was sent.
func awaitStop(pid int) error {
	return unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil)
}
