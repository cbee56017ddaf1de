//go:build unix

package quickjs

import "golang.org/x/sys/unix"

func mapPages(size uintptr) ([]byte, error) {
	return unix.Mmap(-1, 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
}

// forbidPages makes every later access to the pages a fault.
func forbidPages(pages []byte) { _ = unix.Mprotect(pages, unix.PROT_NONE) }

func unmapPages(pages []byte) { _ = unix.Munmap(pages) }

func setWritable(pages []byte, writable bool) error {
	if writable {
		return unix.Mprotect(pages, unix.PROT_READ|unix.PROT_WRITE)
	}
	return unix.Mprotect(pages, unix.PROT_READ)
}
