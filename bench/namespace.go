package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"unsafe"

	"github.com/satay-go/satay/bench/wire"
)

// isolatedVariable tells this program that it has already run itself under unshare.
const isolatedVariable = "BENCH_ISOLATED"

func (s scenario) hasPeer() bool {
	return slices.ContainsFunc(s.systems, func(sys system) bool { return sys.peer })
}

// isolate replaces this process with itself in a new network namespace. There it brings loopback up, and returns.
func isolate() error {
	if os.Getenv(isolatedVariable) != "" {
		if err := wire.RequireIsolation(); err != nil {
			return err
		}
		return raiseLoopback()
	}
	unshare, err := exec.LookPath("unshare")
	if err != nil {
		return fmt.Errorf("peers run only under unshare, which util-linux has: %w", err)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	args := []string{unshare, "--net"}
	if os.Geteuid() != 0 {
		// The user stays who they are, since PostgreSQL refuses to run as root.
		args = append(args, "--map-current-user", "--keep-caps")
	}
	args = slices.Concat(args, []string{"--", self}, os.Args[1:])
	return syscall.Exec(unshare, args, append(os.Environ(), isolatedVariable+"=1"))
}

// startPeer is the one way to start someone else's program.
func (r *rig) startPeer(ctx context.Context, ready readiness, program string, args ...string) (*process, error) {
	if err := wire.RequireIsolation(); err != nil {
		return nil, err
	}
	return startUntil(ctx, ready, r.scratch, program, args...)
}

// raiseLoopback is "ip link set lo up", without needing ip installed.
func raiseLoopback() error {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(socket)
	request := struct { // ifreq, of netdevice(7)
		name  [syscall.IFNAMSIZ]byte
		flags uint16
		_     [22]byte
	}{name: [syscall.IFNAMSIZ]byte{'l', 'o'}, flags: syscall.IFF_UP}
	_, _, errno := syscall.Syscall(syscall.SYS_IOCTL, uintptr(socket), syscall.SIOCSIFFLAGS,
		uintptr(unsafe.Pointer(&request)))
	if errno != 0 {
		return fmt.Errorf("bring loopback up: %w", errno)
	}
	return nil
}
