package pgtest

import (
	"os"
	"syscall"
)

// nobody is who runs the server when the tests run as root, which PostgreSQL refuses to be.
const nobody = 65534

// unprivileged also has the kernel stop the program when the test process ends.
func unprivileged() *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
	if os.Geteuid() == 0 {
		attributes.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return attributes
}

func handOver(dir string) error {
	if os.Geteuid() == 0 {
		return os.Chown(dir, nobody, nobody)
	}
	return nil
}
