//go:build !linux

package harness

import "os/exec"

// DieWithTests needs Linux's parent-death signal. Elsewhere a child is ended by its test's cleanup alone.
func DieWithTests(*exec.Cmd) {}

// CapMemory needs Linux's prlimit. Elsewhere the process has no cap.
func (*Server) CapMemory(uint64) {}

func awaitStop(int) error { return nil }
