// Package example is what the examples share: how one is described, and the JSON plumbing of its handlers.
package example

import (
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"

	"github.com/jmoiron/sqlx"
)

// Example is one folder of the demo.
type Example struct {
	// Files holds tasks.json, which maps task names to definitions, and a NAME.js for each workflow. It may hold
	// settings.json, which maps workflow names to settings.
	Files fs.FS
	// Setup makes the example's tables and adds its routes, all of which start with /demo/.
	Setup func(*Env) error
}

// Env is what the demo lends to an example's Setup.
type Env struct {
	DB  *sqlx.DB
	Mux *http.ServeMux
	// URLs gives the text for each {{name}} in tasks.json. The demo itself fills in {{demo}}.
	URLs map[string]string
	// Closers run when the demo stops.
	Closers []func() error
}

// Failure is an error that a handler reports under a type of its own.
type Failure struct {
	Status  int    `json:"-"`
	Type    string `json:"type"`
	Message string `json:"message"`
}

func (f *Failure) Error() string { return f.Type + ": " + f.Message }

// Task serves a task: the request's body is the input, and what handle returns is the result.
func Task[In, Out any](handle func(r *http.Request, input In) (Out, error)) http.Handler {
	return JSON(func(r *http.Request) (Out, error) {
		var input In
		if err := json.NewDecoder(r.Body).Decode(&input); err != nil {
			var none Out
			return none, &Failure{Status: http.StatusBadRequest, Type: "InputError", Message: err.Error()}
		}
		return handle(r, input)
	})
}

// JSON answers with what handle returns, or with its error in the form that Satay records.
func JSON[Out any](handle func(r *http.Request) (Out, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		result, err := handle(r)
		if err == nil {
			reply(w, http.StatusOK, result)
			return
		}
		failure, ok := errors.AsType[*Failure](err)
		if !ok {
			failure = &Failure{Status: http.StatusInternalServerError, Type: "HandlerError", Message: err.Error()}
		}
		reply(w, failure.Status, map[string]*Failure{"error": failure})
	})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // It fails only when the caller has gone.
}
