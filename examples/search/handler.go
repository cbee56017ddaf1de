// Package search indexes a document once its edits have gone quiet.
package search

import (
	"embed"
	"net/http"
	"slices"
	"strings"

	"github.com/satay-go/satay/examples/internal/example"
)

//go:embed *.json *.js
var files embed.FS

// Example is this folder's entry in the demo.
var Example = example.Example{Files: files, Setup: setup}

func setup(env *example.Env) error {
	env.Mux.Handle("POST /demo/search/index", example.Task(index))
	return nil
}

type edit struct{ Text string }

// index gives the words under which the document is found.
func index(_ *http.Request, in edit) ([]string, error) {
	return slices.Compact(slices.Sorted(strings.FieldsSeq(strings.ToLower(in.Text)))), nil
}
