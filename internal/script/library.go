package script

import (
	"compress/gzip"
	"embed"
	"fmt"
	"io"
	"sync"

	"github.com/satay-go/satay/internal/script/quickjs"
)

// libraryFiles holds the parts of the platform that are loaded on first use. Each NAME.js.gz is a script that declares
// its exports as "var library". A run must replay as it first ran, so a file that was released never changes: a newer
// library is a new file, which only a newer engine version names.
//
//go:embed libraries
var libraryFiles embed.FS

// libraryFunctions are the host functions that the platform's libraries need.
var libraryFunctions = []hostFunction{
	{"load", 1, (*Script).hostLoad},
	{"entry", 2, (*Script).hostEntry},
}

// libraries holds, by path, a func() []byte that compiles the library once.
var libraries sync.Map

func (r *Script) hostLoad(args []value) value {
	v, path := r.vm, r.vm.Text(args[0])
	bytecode, _ := libraries.LoadOrStore(path, onceItSucceeds(func() []byte { return compileLibrary(path) }))
	return v.RunScript(bytecode.(func() []byte)())
}

// compileLibrary depends on nothing but the program's own files, so a failure is a bug, and panics.
func compileLibrary(path string) []byte {
	source, err := readLibraryFile(path + ".js.gz")
	if err != nil {
		panic(err)
	}
	wrapped := `(function () { "use strict";` + string(source) + "\nreturn library })()"
	var bytecode []byte
	quickjs.WithPlainVM(func(v *quickjs.VM) { bytecode = mustCompile(v, path, wrapped, quickjs.Script) })
	return bytecode
}

// readLibraryFile gives the content of a compressed file in the folder libraries.
func readLibraryFile(path string) ([]byte, error) {
	file, err := libraryFiles.Open("libraries/" + path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := gzip.NewReader(file)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return io.ReadAll(content)
}
