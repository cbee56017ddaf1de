package script

import (
	"slices"
	"strings"
	"sync"

	"github.com/satay-go/satay/internal/script/quickjs"
)

// tables holds, by path, a func() []string that gives the lines of a table, which it reads once. All runs share them,
// so that a run holds only the entries that it uses.
var tables sync.Map

// hostEntry gives the value of a key in a table of the folder libraries, or undefined. A table has a line for each
// key, in order: the key, a tab, and the value.
func (r *Script) hostEntry(args []value) value {
	path, prefix := r.vm.Text(args[0]), r.vm.Text(args[1])+"\t"
	table, _ := tables.LoadOrStore(path, sync.OnceValue(func() []string { return readTable(path) }))
	lines := table.(func() []string)()
	if i, _ := slices.BinarySearch(lines, prefix); i < len(lines) {
		if entry, found := strings.CutPrefix(lines[i], prefix); found {
			return r.vm.NewString(entry)
		}
	}
	return quickjs.Undefined
}

// readTable is given only paths that a library names, so a failure is a bug, and panics.
func readTable(path string) []string {
	content, err := readLibraryFile(path + ".gz")
	if err != nil {
		panic(err)
	}
	return strings.Split(strings.TrimSuffix(string(content), "\n"), "\n")
}
