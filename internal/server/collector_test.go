package server

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheCollectorLeavesHeadroomOnlyToASmallHeap(t *testing.T) {
	t.Parallel()
	for live, percent := range map[uint64]int{0: 500, 1 << 20: 500, 6 << 20: 300, 20 << 20: 100, 1 << 30: 100} {
		require.Equal(t, percent, gcPercent(live, live/2), live)
	}
	require.Equal(t, 100, gcPercent(60<<20, 1<<20))
	require.Equal(t, 25, gcPercent(1<<30, 50<<20), "a heap of large values")
}
