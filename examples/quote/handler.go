// Package quote converts an amount at a rate whose source answers only the third time it is asked.
package quote

import (
	"embed"
	"math"
	"net/http"

	"github.com/satay-go/satay/examples/internal/example"
)

//go:embed tasks.json *.js
var files embed.FS

// Example is this folder's entry in the demo.
var Example = example.Example{Files: files, Setup: setup}

func setup(env *example.Env) error {
	env.Mux.Handle("POST /demo/quote/rate", example.Task(fetchRate))
	env.Mux.Handle("POST /demo/quote/convert", example.Task(convert))
	return nil
}

func fetchRate(r *http.Request, _ string) (float64, error) {
	if attempt := r.Header.Get("Satay-Attempt"); attempt == "1" || attempt == "2" {
		return 0, &example.Failure{Status: http.StatusServiceUnavailable, Type: "RateError", Message: "no answer"}
	}
	return 1.35, nil
}

func convert(_ *http.Request, in struct{ Amount, Rate float64 }) (float64, error) {
	return math.Round(in.Amount*in.Rate*100) / 100, nil
}
