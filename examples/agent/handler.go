// Package agent prices an order with a scripted stand-in for a language model, which reports the tokens it used.
package agent

import (
	"embed"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/satay-go/satay/examples/internal/example"
)

//go:embed tasks.json *.js
var files embed.FS

// Example is this folder's entry in the demo.
var Example = example.Example{Files: files, Setup: setup}

var menu = map[string]int{"chicken": 8, "mutton": 9, "ketupat": 2}

func setup(env *example.Env) error {
	env.Mux.Handle("POST /demo/agent/plan", model(plan))
	env.Mux.Handle("POST /demo/agent/price", example.Task(price))
	env.Mux.Handle("POST /demo/agent/answer", model(answer))
	return nil
}

type note struct {
	Dish    string `json:"dish"`
	Dollars int    `json:"dollars"`
}

type prompt struct {
	Question, Style string
	Notes           []note
}

// model serves a task that reports its usage. It counts a token for every four bytes.
func model[Out any](reply func(prompt) Out) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		example.Task(func(r *http.Request, in prompt) (Out, error) {
			out := reply(in)
			text, err := json.Marshal(out)
			w.Header().Set("Satay-Usage",
				fmt.Sprintf(`{"model": "scripted", "input_tokens": %d, "output_tokens": %d}`, r.ContentLength/4, len(text)/4))
			return out, err
		}).ServeHTTP(w, r)
	})
}

type step struct {
	LookUp *string `json:"look_up"`
}

// plan asks for the first dish in the question that has no note yet.
func plan(in prompt) step {
	for word := range strings.FieldsSeq(in.Question) {
		dish := strings.ToLower(strings.Trim(word, ",.?"))
		if menu[dish] > 0 && !slices.ContainsFunc(in.Notes, func(n note) bool { return n.Dish == dish }) {
			return step{LookUp: &dish}
		}
	}
	return step{}
}

func price(_ *http.Request, dish string) (note, error) {
	return note{dish, menu[dish]}, nil
}

func answer(in prompt) string {
	var total int
	var lines []string
	for _, n := range in.Notes {
		total += n.Dollars
		lines = append(lines, fmt.Sprintf("%s $%d", n.Dish, n.Dollars))
	}
	if in.Style == "itemised" {
		return fmt.Sprintf("%s: $%d in all", strings.Join(lines, ", "), total)
	}
	return fmt.Sprintf("$%d", total)
}
