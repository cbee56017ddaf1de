// Package batch writes many rows in one call, first the wrong way and then the right way.
package batch

import (
	"embed"
	"fmt"
	"net/http"

	"github.com/jmoiron/sqlx"

	"github.com/satay-go/satay/examples/internal/example"
)

//go:embed tasks.json *.js
var files embed.FS

// Example is this folder's entry in the demo.
var Example = example.Example{Files: files, Setup: setup}

const schema = `CREATE TABLE IF NOT EXISTS batch_rows (
	key   TEXT PRIMARY KEY,
	value TEXT NOT NULL
)`

func setup(env *example.Env) error {
	env.Mux.Handle("POST /demo/batch/bare", insert(env.DB, bareKey))
	env.Mux.Handle("POST /demo/batch/per-row", insert(env.DB, keyPerRow))
	_, err := env.DB.Exec(schema)
	return err
}

// bareKey is the mistake: every row after the first looks like a repeat of it, and is dropped.
func bareKey(callKey string, _ int) string { return callKey }

// keyPerRow differs for each row, and is the same on every attempt because the body is.
func keyPerRow(callKey string, row int) string { return fmt.Sprintf("%s#%d", callKey, row) }

// insert writes the rows, then answers with what the table holds for this call.
func insert(db *sqlx.DB, rowKey func(callKey string, row int) string) http.Handler {
	return example.Task(func(r *http.Request, rows []string) ([]string, error) {
		callKey := r.Header.Get("Idempotency-Key")
		for i, value := range rows {
			_, err := db.ExecContext(r.Context(),
				`INSERT INTO batch_rows (key, value) VALUES (?, ?) ON CONFLICT (key) DO NOTHING`,
				rowKey(callKey, i), value)
			if err != nil {
				return nil, err
			}
		}
		stored := []string{}
		err := db.SelectContext(r.Context(), &stored,
			`SELECT value FROM batch_rows WHERE instr(key, ?) = 1 ORDER BY rowid`, callKey)
		return stored, err
	})
}
