package store

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// storeFiles gives the files of a killed service's store, whose setting "name" is only in the log.
func storeFiles(t *testing.T, name string) string {
	t.Helper()
	live, killed := t.TempDir(), t.TempDir()
	s, err := Open(t.Context(), Options{DataDir: live, Throwaway: true})
	require.NoError(t, err)
	defer s.Close()
	_, err = s.GetOrInitSetting(t.Context(), "name", name)
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(killed, os.DirFS(live)))
	return killed
}

func nameOfStore(t *testing.T, dir string) string {
	t.Helper()
	s, err := Open(t.Context(), Options{DataDir: dir, Throwaway: true})
	require.NoError(t, err)
	defer s.Close()
	name, err := s.GetOrInitSetting(t.Context(), "name", "empty")
	require.NoError(t, err)
	return name
}

func TestARestoreThatIsKilledAfterAnyRenameLeavesOneStoreWholeAndKeepsTheOther(t *testing.T) {
	t.Parallel()
	staged := storeFiles(t, "old")
	_, err := stage(t.Context(), Options{DataDir: filepath.Join(staged, stagingFolder)},
		Restoring{From: filepath.Join(storeFiles(t, "new"), databaseFile)})
	require.NoError(t, err)
	renames := [][2]string{{stagingFolder, readyFolder}}
	for _, name := range []string{databaseFile, databaseFile + "-wal", databaseFile + "-shm"} {
		renames = append(renames, [2]string{name, filepath.Join(readyFolder, name)})
	}
	renames = append(renames, [2]string{filepath.Join(readyFolder, restoredFile), databaseFile})

	for done := range len(renames) + 1 {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, os.DirFS(staged)))
		for _, rename := range renames[:done] {
			require.NoError(t, os.Rename(filepath.Join(dir, rename[0]), filepath.Join(dir, rename[1])))
		}
		if done == 0 {
			require.Equal(t, "old", nameOfStore(t, dir))
			continue
		}
		if done < len(renames) {
			_, _, err := Backup(t.Context(), dir, filepath.Join(t.TempDir(), "backup.db"))
			require.ErrorContains(t, err, "was cut short")
		}
		require.Equal(t, "new", nameOfStore(t, dir), done)
		replaced, err := filepath.Glob(filepath.Join(dir, "replaced-*"))
		require.NoError(t, err)
		require.Len(t, replaced, 1)
		require.Equal(t, "old", nameOfStore(t, replaced[0]), done)
	}
}
