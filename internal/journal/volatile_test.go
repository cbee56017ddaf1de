package journal

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestVolatilePartsAreFoundBlankedAndRestored(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ first, other, blank string }{
		{`"monday"`, `"tuesday"`, `null`},
		{`{"a/b":[1,{"at":1.50}],"at":"é"}`, `{"a/b":[1,{"at":22}],"at":"é"}`, `{"a/b":[1,{"at":null}],"at":"é"}`},
		{`{"id":"\ud800<","n":true}`, `{"id":"x","n":false}`, `{"id":null,"n":null}`},
		{`[{},[],1]`, `[{},[],1]`, `[{},[],1]`},
	} {
		v := Volatile{}
		v.Add([]byte(c.first), []byte(c.other))
		require.Equal(t, c.blank, string(v.Blank([]byte(c.first))))
		require.Equal(t, c.blank, string(v.Blank([]byte(c.other))))
		require.Equal(t, c.first, string(v.Restore([]byte(c.other))))
	}
}

func TestAPartThatOnlyOneValueHasIsNotVolatile(t *testing.T) {
	t.Parallel()
	v := Volatile{}
	v.Add([]byte(`{"a":1,"b":[2]}`), []byte(`{"b":2}`))
	require.Empty(t, v)
}
