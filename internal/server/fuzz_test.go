package server

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzFlagValue checks that what a flag accepts is within its range.
func FuzzFlagValue(f *testing.F) {
	for _, seed := range []string{"16MiB", "1e3", "-0", "NaN", "1h30m", "30d", "9223372036854775807"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var (
			size      Size
			count     Count
			duration  Duration
			retention Retention
		)
		require.Equal(t, size.UnmarshalText(text) == nil, size > 0)
		require.Equal(t, count.UnmarshalText(text) == nil, count > 0)
		require.True(t, duration.UnmarshalText(text) != nil || duration >= 0)
		require.True(t, retention.UnmarshalText(text) != nil || retention == 0 || retention >= Retention(minRetention))
	})
}
