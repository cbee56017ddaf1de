package quickjs

import "golang.org/x/sys/windows"

func mapPages(size uintptr) ([]byte, error) {
	p, err := windows.VirtualAlloc(0, size, windows.MEM_RESERVE|windows.MEM_COMMIT, windows.PAGE_READWRITE)
	if err != nil {
		return nil, err
	}
	return bytesAt(p, size), nil
}

// forbidPages makes every later access to the pages a fault.
func forbidPages(pages []byte) {
	var old uint32
	_ = windows.VirtualProtect(address(pages), uintptr(len(pages)), windows.PAGE_NOACCESS, &old)
}

func unmapPages(pages []byte) { _ = windows.VirtualFree(address(pages), 0, windows.MEM_RELEASE) }

func setWritable(pages []byte, writable bool) error {
	var access, old uint32 = windows.PAGE_READONLY, 0
	if writable {
		access = windows.PAGE_READWRITE
	}
	return windows.VirtualProtect(address(pages), uintptr(len(pages)), access, &old)
}
