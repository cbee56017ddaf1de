package saga

import (
	"database/sql"
	"errors"
	"net/http"
	"strconv"

	"github.com/satay-go/satay/examples/internal/example"
)

// movement is a charge or a refund.
type movement struct {
	ID     int `json:"id"`
	Amount int `json:"amount"`
}

func (s shop) charge(r *http.Request) (movement, error) {
	cents, err := strconv.Atoi(r.PostFormValue("amount"))
	if err != nil || cents <= 0 {
		return movement{}, badInput("amount must be a positive number of cents, in a form")
	}
	if r.PostFormValue("source") == "declined" {
		return movement{}, &example.Failure{Status: http.StatusPaymentRequired, Type: "CardDeclined", Message: "no funds"}
	}
	return s.move(r, r.PostFormValue("metadata[order]"), "charge", cents)
}

// refund does not look for an earlier refund of the charge, so only the key keeps it from paying twice.
func (s shop) refund(r *http.Request) (movement, error) {
	var charge struct {
		Order string `db:"order_id"`
		Cents int
	}
	err := s.db.GetContext(r.Context(), &charge,
		`SELECT order_id, cents FROM ledger WHERE id = ? AND action = 'charge'`, r.PathValue("charge"))
	if errors.Is(err, sql.ErrNoRows) {
		err = &example.Failure{Status: http.StatusNotFound, Type: "UnknownCharge", Message: "there is no such charge"}
	}
	if err != nil {
		return movement{}, err
	}
	return s.move(r, charge.Order, "refund", -charge.Cents)
}

// move moves the money, and then loses its reply to every first attempt.
func (s shop) move(r *http.Request, order, action string, cents int) (movement, error) {
	id, err := s.record(r, order, action, cents)
	if err == nil && r.Header.Get("Satay-Attempt") == "1" {
		err = &example.Failure{Status: http.StatusBadGateway, Type: "GatewayError", Message: "the reply was lost"}
	}
	return movement{ID: id, Amount: cents}, err
}
