package feeds

import (
	"encoding/base64"
	"math/big"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/journal"
)

// FuzzID checks that an id is a decimal number, which is read back the same and ordered as numbers are.
func FuzzID(f *testing.F) {
	f.Add("", "10000000002")
	f.Add("007", "46116860184273879039999999999")
	f.Add("-1", "1_0")
	f.Fuzz(func(t *testing.T, a, b string) {
		first, errA := ParseID(a)
		second, errB := ParseID(b)
		if errA != nil || errB != nil {
			return
		}
		x, okA := new(big.Int).SetString("0"+a, 10)
		y, okB := new(big.Int).SetString("0"+b, 10)
		require.True(t, okA && okB)
		require.Equal(t, x.String(), first.String())
		require.Equal(t, x.Cmp(y) > 0, first.after(second))
	})
}

// FuzzToken checks that no edit of a token allows anything but what the token did.
func FuzzToken(f *testing.F) {
	s := New(&Options{Clock: clock.Manual(clock.Origin), Secret: "secret"})
	want := Grant{RunID: "r", Nonce: "n", ExpiresAt: clock.Origin.Add(time.Second).UTC(), Events: []string{"go"}}
	grant, err := journal.Marshal(want)
	require.NoError(f, err)
	token := tokenPrefix + base64.RawURLEncoding.EncodeToString(append(mac(s.tokenKey, grant), grant...))
	for _, seed := range []string{token, token[:len(token)-2], token + "A", tokenPrefix} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, edited string) {
		if got, err := s.ReadToken(edited); err == nil || edited == token {
			require.Equal(t, &want, got)
		} else {
			require.ErrorIs(t, err, ErrNotAToken)
		}
	})
}
