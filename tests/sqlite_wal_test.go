package tests

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/tests/harness"
)

func TestStalledClientsDoNotLetTheWriteAheadLogGrow(t *testing.T) {
	t.Parallel()
	// The log is emptied at about 16 MiB, unless a reader holds on to it, and its file shrinks only past 64 MiB.
	const written, bound = 60 << 20, 40 << 20
	s := harness.Start(t, onSQLite)
	stallClients(t, s)

	writeSteadily(t, s, written/steadyBytes/4*4)

	log, err := os.Stat(filepath.Join(s.DataDir(), "satay.db-wal"))
	require.NoError(t, err)
	require.Less(t, log.Size(), int64(bound))
}
