package harness

import (
	"os/exec"
	"syscall"
)

// DieWithTests makes the kernel kill cmd when the test process ends, even by a timeout's panic, which runs no cleanup.
func DieWithTests(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
