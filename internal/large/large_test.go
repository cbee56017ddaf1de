package large

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOnlyLargeWorkWaitsAndOnlyForSoLong(t *testing.T) {
	defer func(slots chan struct{}) { workSlots = slots }(workSlots)
	synctest.Test(t, func(t *testing.T) {
		workSlots = make(chan struct{}, 1)
		begin := func(ctx context.Context, size int) (end func(), waited time.Duration) {
			began := time.Now()
			return Begin(ctx, size), time.Since(began)
		}
		stalled, _ := begin(t.Context(), 8*Bytes)

		end, waited := begin(t.Context(), Bytes)
		end()
		require.Zero(t, waited, "a small value")

		ended, cancel := context.WithCancel(t.Context())
		cancel()
		end, waited = begin(ended, Bytes+1)
		end()
		require.Zero(t, waited, "a context that has ended")

		end, waited = begin(t.Context(), 1<<30)
		require.Equal(t, 8*holdPerBytes, waited)
		stalled()
		require.Len(t, workSlots, 1, "work that has lost its slot must not free another's")

		next, waited := begin(t.Context(), Bytes+1)
		require.Equal(t, maxHold, waited)
		end()
		next()
		require.Empty(t, workSlots)
	})
}

func TestReadAllGivesTheWholeBodyOrItsError(t *testing.T) {
	body := make([]byte, 3*Bytes+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(body) // It never fails.
	for _, size := range []int{0, 1, Bytes - 1, Bytes, Bytes + 1, 2 * Bytes, len(body)} {
		for _, declared := range []int64{-1, int64(size), 2 * Bytes} {
			got, err := ReadAll(iotest.DataErrReader(iotest.HalfReader(bytes.NewReader(body[:size]))), declared)
			require.NoError(t, err)
			require.True(t, bytes.Equal(body[:size], got), size)

			_, err = ReadAll(io.MultiReader(bytes.NewReader(body[:size]), iotest.ErrReader(io.ErrUnexpectedEOF)), declared)
			require.ErrorIs(t, err, io.ErrUnexpectedEOF, size)
		}
	}
}
