package server

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyPagesThatTheBinaryCanGiveBackAreDropped(t *testing.T) {
	t.Parallel()
	const smaps = `00400000-00500000 r-xp 00000000 fe:00 7   /opt/my bin/satay
Rss:      900 kB
Anonymous:  0 kB
00500000-00600000 r--p 00100000 fe:00 7   /opt/my bin/satay
Anonymous:  4 kB
00600000-00700000 rw-p 00200000 fe:00 7   /opt/my bin/satay
Anonymous:  0 kB
00700000-00800000 r--p 00000000 00:00 0
Anonymous:  0 kB
00800000-00900000 r-xp 00000000 fe:00 8   /lib/libc.so.6
Anonymous:  0 kB
`
	require.Equal(t, []mapping{{0x400000, 0x500000}}, cleanMappings(smaps, "/opt/my bin/satay"))
	require.Empty(t, cleanMappings(smaps, ""))
}
