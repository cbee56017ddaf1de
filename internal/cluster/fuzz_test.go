package cluster

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzNews checks that whatever news is read from a message can be passed on without loss.
func FuzzNews(f *testing.F) {
	for _, seed := range []string{"tag", "tag ! =a +b", "tag ?new  = \xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, message string) {
		tag, said := decodeNews(message)

		heard := news{Runs: map[string]bool{}}
		for _, message := range encodeNews(tag, &said) {
			from, part := decodeNews(message)
			require.Equal(t, tag, from)
			heard.Work = heard.Work || part.Work
			maps.Copy(heard.Runs, part.Runs)
		}
		require.Equal(t, said, heard)
	})
}
