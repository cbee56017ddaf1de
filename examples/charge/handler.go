// Package charge is a payment provider that takes the money and then fails to say so.
package charge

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

const schema = `CREATE TABLE IF NOT EXISTS charges (
	id       INTEGER PRIMARY KEY,
	key      TEXT NOT NULL UNIQUE,
	order_id TEXT NOT NULL,
	cents    INTEGER NOT NULL,
	requests INTEGER NOT NULL DEFAULT 1
)`

type provider struct{ db *sqlx.DB }

func setup(env *example.Env) error {
	p := provider{env.DB}
	env.Mux.Handle("POST /demo/charge/card", example.Task(p.charge))
	env.Mux.Handle("GET /demo/charge/orders/{order}", example.JSON(p.statement))
	_, err := env.DB.Exec(schema)
	return err
}

type payment struct {
	Order string
	Cents int
}

type receipt struct {
	ChargeID int `json:"charge_id" db:"id"`
	Cents    int `json:"cents"`
}

func (p provider) charge(r *http.Request, in payment) (receipt, error) {
	// The key is unique, so a repeat finds the first charge and makes no second one.
	var charged receipt
	err := p.db.GetContext(r.Context(), &charged, `
		INSERT INTO charges (key, order_id, cents) VALUES (?, ?, ?)
		ON CONFLICT (key) DO UPDATE SET requests = requests + 1
		RETURNING id, cents`, r.Header.Get("Idempotency-Key"), in.Order, in.Cents)
	if err == nil && r.Header.Get("Satay-Attempt") == "1" {
		err = &example.Failure{Status: http.StatusBadGateway, Type: "GatewayError", Message: "the reply was lost"}
	}
	return charged, err
}

type statement struct {
	Requests int `json:"requests"`
	Charges  int `json:"charges"`
	Cents    int `json:"cents"`
}

func (p provider) statement(r *http.Request) (statement, error) {
	var s statement
	err := p.db.GetContext(r.Context(), &s, `
		SELECT coalesce(sum(requests), 0) AS requests, count(*) AS charges, coalesce(sum(cents), 0) AS cents
		FROM charges WHERE order_id = ?`, r.PathValue("order"))
	return s, err
}
