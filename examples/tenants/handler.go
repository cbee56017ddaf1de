// Package tenants shares a rate-limited translation API fairly among tenants.
package tenants

import (
	"embed"
	"net/http"

	"github.com/satay-go/satay/examples/internal/example"
)

//go:embed *.json *.js
var files embed.FS

// Example is this folder's entry in the demo.
var Example = example.Example{Files: files, Setup: setup}

func setup(env *example.Env) error {
	env.Mux.Handle("POST /demo/tenants/translate", example.Task(translate))
	return nil
}

var malay = map[string]string{
	"beef": "daging", "chicken": "ayam", "cucumber": "timun", "fish": "ikan", "onion": "bawang", "peanut": "kacang",
	"rice": "nasi",
}

func translate(_ *http.Request, word string) (string, error) {
	if malay[word] == "" {
		return "", &example.Failure{Status: http.StatusNotFound, Type: "UnknownWordError", Message: "no such word"}
	}
	return malay[word], nil
}
