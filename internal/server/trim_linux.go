package server

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// unmapStartUpPages takes the binary's code and constants out of the process's resident set. They stay in the
// kernel's file cache, from which a page comes back when it is next used; much of the binary never is. Failing to do
// so costs only memory.
func unmapStartUpPages() {
	binary, _ := os.Executable()
	smaps, _ := os.ReadFile("/proc/self/smaps")
	for _, m := range cleanMappings(string(smaps), binary) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED)
	}
}

type mapping struct{ start, end uintptr }

// cleanMappings finds the read-only mappings of a file that can be read from it again. One that the loader or a
// debugger has written to has anonymous pages, whose contents would be lost.
func cleanMappings(smaps, file string) (clean []mapping) {
	var header string
	for line := range strings.Lines(smaps) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case !strings.HasSuffix(fields[0], ":"):
			header = line
		case fields[0] == "Anonymous:" && fields[1] == "0" && file != "" && mappedFile(header) == file:
			var m mapping
			if _, err := fmt.Sscanf(header, "%x-%x r-", &m.start, &m.end); err == nil {
				clean = append(clean, m)
			}
		}
	}
	return clean
}

// mappedFile is what follows the five fields of a mapping's first line. It may hold spaces.
func mappedFile(header string) string {
	fields := strings.SplitN(strings.TrimSuffix(header, "\n"), " ", 6)
	if len(fields) < 6 {
		return ""
	}
	return strings.TrimLeft(fields[5], " ")
}
