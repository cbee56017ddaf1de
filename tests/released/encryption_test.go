package released

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestAReleasedStoreIsEncryptedInPlaceAndItsRunsCarryOn(t *testing.T) {
	t.Parallel()
	files, r := readFixture(t, filepath.Join("testdata", "5ace3e4", fixtureName()))
	h := newHandlers(t)
	store := restore(t, files, r.HandlerURL, h.URL)
	s := harness.New(t, manualClock, store.option(), harness.Keys("a"))
	// These are of a task, of a workflow's source, of values and of an error.
	plain := []string{h.URL, "export default", "half of the room", `"message":`}
	if store.dir != "" {
		for _, text := range plain {
			require.NotEmpty(t, harness.FilesWith(t, store.dir, text), text)
		}
	}

	s.RunDB("reencrypt")

	if store.dir != "" {
		require.Empty(t, harness.FilesWith(t, store.dir, plain...))
	}
	s.Restart()
	assertCarriesOn(t, s, h, r)
}
