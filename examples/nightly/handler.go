// Package nightly loads a night's three sales into a table, each under its call's key.
package nightly

import (
	"embed"
	"net/http"

	"github.com/jmoiron/sqlx"

	"github.com/satay-go/satay/examples/internal/example"
)

//go:embed tasks.json *.js
var files embed.FS

// Example is this folder's entry in the demo.
var Example = example.Example{Files: files, Setup: setup}

const schema = `CREATE TABLE IF NOT EXISTS sales (
	key   TEXT PRIMARY KEY,
	night TEXT NOT NULL,
	item  TEXT NOT NULL
)`

type warehouse struct{ db *sqlx.DB }

func setup(env *example.Env) error {
	w := warehouse{env.DB}
	env.Mux.Handle("POST /demo/nightly/extract", example.Task(extract))
	env.Mux.Handle("POST /demo/nightly/load", example.Task(w.load))
	env.Mux.Handle("GET /demo/nightly/sales/{night}", example.JSON(w.items))
	_, err := env.DB.Exec(schema)
	return err
}

type sale struct {
	Night string `json:"night"`
	Item  string `json:"item"`
}

func extract(_ *http.Request, night string) ([]sale, error) {
	return []sale{{night, "chicken"}, {night, "mutton"}, {night, "ketupat"}}, nil
}

func (w warehouse) load(r *http.Request, in sale) (string, error) {
	_, err := w.db.ExecContext(r.Context(),
		`INSERT INTO sales (key, night, item) VALUES (?, ?, ?) ON CONFLICT (key) DO NOTHING`,
		r.Header.Get("Idempotency-Key"), in.Night, in.Item)
	return "loaded", err
}

func (w warehouse) items(r *http.Request) ([]string, error) {
	items := []string{}
	err := w.db.SelectContext(r.Context(), &items,
		`SELECT item FROM sales WHERE night = ? ORDER BY rowid`, r.PathValue("night"))
	return items, err
}
