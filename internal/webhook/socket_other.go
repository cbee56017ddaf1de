//go:build !unix

package webhook

import (
	"errors"
	"net"
	"os"
	"time"
)

// openAndEmpty reports whether the handler has neither closed an idle connection nor written to it.
func openAndEmpty(socket net.Conn) bool {
	_ = socket.SetReadDeadline(time.Now().Add(time.Millisecond)) // If it is closed, the read says so.
	_, err := socket.Read(make([]byte, 1))
	return errors.Is(err, os.ErrDeadlineExceeded) && socket.SetReadDeadline(time.Time{}) == nil
}
