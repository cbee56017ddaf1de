//go:build unix

package webhook

import (
	"errors"
	"net"
	"syscall"
)

// openAndEmpty reports whether the handler has neither closed an idle connection nor written to it.
func openAndEmpty(socket net.Conn) bool {
	raw, err := socket.(syscall.Conn).SyscallConn()
	if err != nil {
		return false
	}
	var read error
	err = raw.Control(func(fd uintptr) {
		var one [1]byte
		_, read = syscall.Read(int(fd), one[:]) // Go's sockets do not block.
	})
	return err == nil && errors.Is(read, syscall.EAGAIN)
}
