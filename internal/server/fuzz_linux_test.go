package server

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzMappings checks that any text can be read, and that of a mapping as the kernel lists it, only a read-only and
// unwritten one of the binary itself is dropped.
func FuzzMappings(f *testing.F) {
	f.Add("Size: 4 kB\n", "/bin/satay", "/bin/satay", uint32(0x400000), uint32(4096), uint8(0b101), uint16(0))
	f.Add("", "/a b/satay", "/a b/satay (deleted)", uint32(1), uint32(1), uint8(0b001), uint16(0))
	f.Add("", "/bin/satay", "/bin/satay", uint32(1), uint32(1), uint8(0b011), uint16(4))
	f.Add("1-2 r /s\nAnonymous: 0\n", "/s", "/s", uint32(1), uint32(1), uint8(0b001), uint16(0))
	f.Add("", "/satay", "/old /satay", uint32(1), uint32(1), uint8(0b001), uint16(0))
	f.Add("", "", "", uint32(1), uint32(1), uint8(0b001), uint16(0))
	f.Fuzz(func(t *testing.T, text, binary, mapped string, start, size uint32, rights uint8, anonymous uint16) {
		cleanMappings(text, binary)

		if strings.Contains(mapped, "\n") || strings.HasPrefix(mapped, " ") {
			return // The kernel escapes the one, and no path begins with the other.
		}
		access := []byte("---p")
		for i, letter := range []byte("rwx") {
			if rights&(1<<i) != 0 {
				access[i] = letter
			}
		}
		listed := mapping{uintptr(start), uintptr(start) + uintptr(size)}
		smaps := fmt.Sprintf("%08x-%08x %s 00000000 08:01 42     %s\nRss: 0 kB\nAnonymous: %8d kB\nVmFlags: rd mr\n",
			listed.start, listed.end, access, mapped, anonymous)
		var want []mapping
		if binary != "" && mapped == binary && rights&0b011 == 0b001 && anonymous == 0 {
			want = []mapping{listed}
		}
		require.Equal(t, want, cleanMappings(smaps, binary))
	})
}
