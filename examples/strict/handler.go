// Package strict is a mailer that ignores the call's key, so that a retry would send a second email.
package strict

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

const schema = `CREATE TABLE IF NOT EXISTS outbox (address TEXT NOT NULL)`

type mailer struct{ db *sqlx.DB }

func setup(env *example.Env) error {
	m := mailer{env.DB}
	env.Mux.Handle("POST /demo/strict/send", example.Task(m.send))
	env.Mux.Handle("GET /demo/strict/outbox", example.JSON(m.outbox))
	_, err := env.DB.Exec(schema)
	return err
}

func (m mailer) send(r *http.Request, address string) (string, error) {
	_, err := m.db.ExecContext(r.Context(), `INSERT INTO outbox (address) VALUES (?)`, address)
	return "sent", err
}

func (m mailer) outbox(r *http.Request) ([]string, error) {
	addresses := []string{}
	err := m.db.SelectContext(r.Context(), &addresses, `SELECT address FROM outbox ORDER BY rowid`)
	return addresses, err
}
