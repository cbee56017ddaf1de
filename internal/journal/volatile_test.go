package journal

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyWhatVariesIsBlankedAndRestored(t *testing.T) {
	t.Parallel()
	// first and skewed differ by the clock or by chance, and so does later. changed differs by more.
	for _, c := range []struct{ first, skewed, later, changed string }{
		{`1.50`, `22`, `3`, `[3]`},
		{`{"a/b":[1,{"at":1}],"at":"é"}`, `{"a/b":[1,{"at":2}],"at":"é"}`, `{"a/b":[1,{"at":3}],"at":"é"}`, `{"at":"e"}`},
		{`"\ud800 a: ready at 1700"`, `"\ud800 a: ready at 1799"`, `"\ud800 a: ready at 2"`, `"\ud800 b: ready at 1700"`},
		{`"/old?t=Tue&v=1"`, `"/old?t=Thu&v=1"`, `"/old?t=Sunday&v=1"`, `"/old?t=Tue&v=2"`},
		{`"7-1767"`, `"7-1768"`, `"7-9"`, `""`},
	} {
		v := Volatile{}
		v.Add([]byte(c.first), []byte(c.skewed))

		require.Equal(t, string(v.Blank([]byte(c.first))), string(v.Blank([]byte(c.later))))
		require.Equal(t, c.first, string(v.Restore([]byte(c.later))))
		require.NotEqual(t, string(v.Blank([]byte(c.first))), string(v.Blank([]byte(c.changed))))
		require.Equal(t, c.changed, string(v.Restore([]byte(c.changed))))
	}
}

func TestAPartThatOnlyOneValueHasIsNotVolatile(t *testing.T) {
	t.Parallel()
	v := Volatile{}
	v.Add([]byte(`{"a":1,"b":[2]}`), []byte(`{"b":2}`))
	require.Empty(t, v)
}
