//go:build !linux

package server

// unmapStartUpPages does nothing where a process cannot tell which of its pages are safe to drop.
func unmapStartUpPages() {}
