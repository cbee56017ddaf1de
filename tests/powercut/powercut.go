// Package powercut takes from a program's files what a power cut would: the writes that it had not synced.
//
// It sees what the program writes through the C library, as SQLite and PostgreSQL do. Making, renaming and deleting a
// file count as synced at once. A test that uses it is skipped on any system but Linux.
package powercut

import (
	"bytes"
	_ "embed"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

//go:embed testdata/shim.c
var shimSource []byte

// IgnoreSyncs is a variable for the program, with which none of its syncs counts.
const IgnoreSyncs = "POWERCUT_IGNORE_SYNCS=1"

// Disk is a folder whose unsynced writes are noted.
type Disk struct {
	// Env must be added to the environment of each program that writes there.
	Env []string

	notes string
}

// New watches a folder, which need not exist yet. The notes go beside it.
func New(t testing.TB, dir string) *Disk {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("a power cut needs LD_PRELOAD and /proc")
	}
	parent, err := filepath.EvalSymlinks(filepath.Dir(dir))
	require.NoError(t, err)
	dir = filepath.Join(parent, filepath.Base(dir))
	compile := exec.Command("cc", "-shared", "-fPIC", "-o", dir+".so", "-xc", "-", "-ldl")
	compile.Stdin = bytes.NewReader(shimSource)
	out, err := compile.CombinedOutput()
	require.NoError(t, err, "%s", out)
	d := &Disk{Env: []string{"LD_PRELOAD=" + dir + ".so", "POWERCUT_DISK=" + dir}, notes: dir + ".undo"}
	d.Forget(t)
	return d
}

// Forget counts all that has been written as synced. No program may be running on the disk.
func (d *Disk) Forget(t testing.TB) {
	t.Helper()
	require.NoError(t, os.RemoveAll(d.notes))
	require.NoError(t, os.Mkdir(d.notes, 0o700))
	require.NoError(t, os.Chmod(d.notes, 0o777)) // PostgreSQL may run as another user.
}

// Cut undoes every unsynced write, or with a source of chance perhaps only some, as a disk reorders them. The programs
// must have been killed. It returns the number of writes that were lost.
func (d *Disk) Cut(t testing.TB, random *rand.Rand) (lost int) {
	t.Helper()
	all := random == nil || random.IntN(2) == 0
	logs, err := filepath.Glob(filepath.Join(d.notes, "*.log"))
	require.NoError(t, err)
	for _, log := range logs {
		writes := readLog(t, log)
		if len(writes) == 0 {
			continue
		}
		file, err := os.OpenFile(strings.TrimSuffix(log, ".log"), os.O_WRONLY, 0)
		require.NoError(t, err)
		for _, w := range slices.Backward(writes) {
			if all || random.IntN(2) == 0 {
				_, err := file.WriteAt(w.replaced, w.offset)
				require.NoError(t, err)
				lost++
			}
		}
		if all {
			require.NoError(t, file.Truncate(writes[0].size))
		}
		require.NoError(t, file.Close())
	}
	d.Forget(t)
	return lost
}

// write is what a file's size, and its bytes at an offset, were before one write.
type write struct {
	size, offset int64
	replaced     []byte
}

// readLog leaves out a last record that a kill has cut short, since its write was never made.
func readLog(t testing.TB, path string) (writes []write) {
	t.Helper()
	log, err := os.ReadFile(path)
	require.NoError(t, err)
	for {
		var head struct{ Size, Offset, Length int64 }
		n, err := binary.Decode(log, binary.NativeEndian, &head)
		if err != nil || int64(len(log)-n) < head.Length {
			return writes
		}
		writes = append(writes, write{head.Size, head.Offset, log[n:][:head.Length]})
		log = log[n:][head.Length:]
	}
}
