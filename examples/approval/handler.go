// Package approval asks for an expense to be approved, and waits days for the answer.
package approval

import (
	"embed"
	"fmt"
	"net/http"

	"github.com/satay-go/satay/examples/internal/example"
)

//go:embed tasks.json *.js
var files embed.FS

// Example is this folder's entry in the demo.
var Example = example.Example{Files: files, Setup: setup}

func setup(env *example.Env) error {
	env.Mux.Handle("POST /demo/approval/ask", example.Task(ask))
	env.Mux.Handle("POST /demo/approval/reimburse", example.Task(reimburse))
	return nil
}

type expense struct {
	Who     string
	Dollars int
}

// ask words the request. It names the run, which is where the approver's answer must go.
func ask(r *http.Request, in expense) (string, error) {
	runID := r.Header.Get("Satay-Run-Id")
	return fmt.Sprintf("%s claims $%d; answer at /v1/runs/%s/events", in.Who, in.Dollars, runID), nil
}

func reimburse(_ *http.Request, in expense) (string, error) {
	return fmt.Sprintf("$%d to %s", in.Dollars, in.Who), nil
}
