// Package saga is a warehouse and a payment API, for an order that must be carried out whole or undone.
package saga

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

// The warehouse and the payment API write to one ledger, so that an order's history can be read in order.
const schema = `CREATE TABLE IF NOT EXISTS ledger (
	id       INTEGER PRIMARY KEY,
	key      TEXT NOT NULL UNIQUE,
	order_id TEXT NOT NULL,
	action   TEXT NOT NULL,
	cents    INTEGER NOT NULL
)`

type shop struct{ db *sqlx.DB }

func setup(env *example.Env) error {
	s := shop{env.DB}
	for _, action := range []string{"reserve", "release", "ship", "recall"} {
		env.Mux.Handle("POST /demo/saga/warehouse/"+action, s.warehouse(action))
	}
	env.Mux.Handle("POST /demo/saga/payments/charges", example.JSON(s.charge))
	env.Mux.Handle("POST /demo/saga/payments/charges/{charge}/refunds", example.JSON(s.refund))
	env.Mux.Handle("GET /demo/saga/orders/{order}", example.JSON(s.history))
	_, err := env.DB.Exec(schema)
	return err
}

// record adds an entry to the ledger, once for each idempotency key. A repeat gets the id of the first.
func (s shop) record(r *http.Request, order, action string, cents int) (id int, err error) {
	key := r.Header.Get("Idempotency-Key")
	if key == "" {
		return 0, badInput("send the header Idempotency-Key")
	}
	err = s.db.GetContext(r.Context(), &id, `
		INSERT INTO ledger (key, order_id, action, cents) VALUES (?, ?, ?, ?)
		ON CONFLICT (key) DO UPDATE SET key = key RETURNING id`, key, order, action, cents)
	return id, err
}

func badInput(message string) error {
	return &example.Failure{Status: http.StatusBadRequest, Type: "InputError", Message: message}
}

func (s shop) warehouse(action string) http.Handler {
	return example.Task(func(r *http.Request, in struct{ Order, Address string }) (int, error) {
		if action == "ship" && in.Address == "" {
			return 0, &example.Failure{Status: http.StatusBadRequest, Type: "AddressError", Message: "there is no address"}
		}
		return s.record(r, in.Order, action, 0)
	})
}

type history struct {
	Actions []string `json:"actions"`
	Paid    int      `json:"paid"`
}

func (s shop) history(r *http.Request) (history, error) {
	var entries []struct {
		Action string
		Cents  int
	}
	err := s.db.SelectContext(r.Context(), &entries,
		`SELECT action, cents FROM ledger WHERE order_id = ? ORDER BY id`, r.PathValue("order"))
	h := history{Actions: []string{}}
	for _, entry := range entries {
		h.Actions, h.Paid = append(h.Actions, entry.Action), h.Paid+entry.Cents
	}
	return h, err
}
