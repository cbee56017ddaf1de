// Package elt loads each store's takings into a warehouse, some of whose partitions can be locked.
package elt

import (
	"embed"
	"maps"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/jmoiron/sqlx"

	"github.com/satay-go/satay/examples/internal/example"
)

//go:embed tasks.json *.js
var files embed.FS

// Example is this folder's entry in the demo.
var Example = example.Example{Files: files, Setup: setup}

const schema = `CREATE TABLE IF NOT EXISTS takings (
	key   TEXT PRIMARY KEY,
	day   TEXT NOT NULL,
	store TEXT NOT NULL,
	cents INTEGER NOT NULL
);
CREATE TABLE IF NOT EXISTS takings_requests (
	day    TEXT NOT NULL,
	store  TEXT NOT NULL,
	key    TEXT NOT NULL,
	locked INTEGER NOT NULL
)`

var tills = map[string]int{"bedok": 4100, "changi": 2500, "jurong": 3800, "katong": 5200, "yishun": 1900}

type warehouse struct {
	db     *sqlx.DB
	locked atomic.Pointer[[]string]
}

func setup(env *example.Env) error {
	w := &warehouse{db: env.DB}
	w.locked.Store(new([]string))
	env.Mux.Handle("POST /demo/elt/stores", example.Task(listStores))
	env.Mux.Handle("POST /demo/elt/extract", example.Task(extract))
	env.Mux.Handle("POST /demo/elt/load", example.Task(w.load))
	env.Mux.Handle("PUT /demo/elt/locked", example.Task(w.lock))
	env.Mux.Handle("GET /demo/elt/takings/{day}", example.JSON(w.total))
	env.Mux.Handle("GET /demo/elt/requests/{day}", example.JSON(w.requests))
	_, err := env.DB.Exec(schema)
	return err
}

type takings struct {
	Day   string `json:"day"`
	Store string `json:"store"`
	Cents int    `json:"cents"`
}

func listStores(*http.Request, string) ([]string, error) {
	return slices.Sorted(maps.Keys(tills)), nil
}

func extract(_ *http.Request, in takings) (takings, error) {
	in.Cents = tills[in.Store]
	return in, nil
}

func (w *warehouse) lock(_ *http.Request, stores []string) ([]string, error) {
	w.locked.Store(&stores)
	return stores, nil
}

func (w *warehouse) load(r *http.Request, in takings) (string, error) {
	key, locked := r.Header.Get("Idempotency-Key"), slices.Contains(*w.locked.Load(), in.Store)
	_, err := w.db.ExecContext(r.Context(),
		`INSERT INTO takings_requests (day, store, key, locked) VALUES (?, ?, ?, ?)`, in.Day, in.Store, key, locked)
	if err != nil {
		return "", err
	}
	if locked {
		return "", &example.Failure{Status: http.StatusLocked, Type: "LockedError", Message: "the partition is locked"}
	}
	_, err = w.db.ExecContext(r.Context(),
		`INSERT INTO takings (key, day, store, cents) VALUES (?, ?, ?, ?) ON CONFLICT (key) DO NOTHING`,
		key, in.Day, in.Store, in.Cents)
	return "loaded", err
}

type total struct {
	Stores int `json:"stores"`
	Cents  int `json:"cents"`
}

func (w *warehouse) total(r *http.Request) (total, error) {
	var t total
	err := w.db.GetContext(r.Context(), &t,
		`SELECT count(*) AS stores, coalesce(sum(cents), 0) AS cents FROM takings WHERE day = ?`, r.PathValue("day"))
	return t, err
}

type request struct {
	Store  string `json:"store"`
	Key    string `json:"key"`
	Locked bool   `json:"locked"`
}

func (w *warehouse) requests(r *http.Request) ([]request, error) {
	requests := []request{}
	err := w.db.SelectContext(r.Context(), &requests,
		`SELECT store, key, locked FROM takings_requests WHERE day = ? ORDER BY store, rowid`, r.PathValue("day"))
	return requests, err
}
