// Package dunning chases a customer's unpaid invoices, with one run for each customer.
package dunning

import (
	"embed"
	"net/http"
	"strings"

	"github.com/satay-go/satay/examples/internal/example"
)

//go:embed *.json *.js
var files embed.FS

// Example is this folder's entry in the demo.
var Example = example.Example{Files: files, Setup: setup}

func setup(env *example.Env) error {
	env.Mux.Handle("POST /demo/dunning/remind", example.Task(remind))
	return nil
}

type debt struct {
	Customer string
	Invoices []string
}

func remind(_ *http.Request, in debt) (string, error) {
	return in.Customer + ", please pay " + strings.Join(in.Invoices, " and "), nil
}
