package machine

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
)

func TestOnlyATurnThatPassedBeforeCountsAsReplaying(t *testing.T) {
	t.Parallel()
	for quietThrough, want := range map[int64]bool{4: false, 5: true, 6: true, math.MaxInt64: false} {
		r := replay{epochs: []journal.Epoch{{}}, quietThrough: quietThrough}
		require.Equal(t, want, r.env(&journal.Event{Seq: 5}).Replaying, quietThrough)
	}
}
