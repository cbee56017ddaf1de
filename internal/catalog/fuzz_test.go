package catalog

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/redaction"
)

// FuzzHeaderValue checks that a header is shown with all of its secret references, and with nothing else unless that
// is framing.
func FuzzHeaderValue(f *testing.F) {
	for _, seed := range []string{"Bearer ${secret:A}", `a=${secret:A}; b="${secret:B}"`, "${secret:${secret:A}}", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if strings.Contains(value, placeholder) {
			return // No task can have it.
		}
		references := func(text string) (names []string) {
			journal.ExpandSecrets(text, func(name string) string {
				names = append(names, name)
				return ""
			})
			return names
		}
		shown := maskLiterals(value)
		require.Equal(t, references(value), references(shown))
		require.Empty(t, strings.ReplaceAll(journal.WithoutSecrets(shown), redaction.Mask, ""))
		require.False(t, onlyRefers("Authorization", value+"hunter2"))
	})
}
