// Command go is a complete handler with a side effect: it charges for an order, once for each call.
package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"regexp"
	"time"

	_ "github.com/mattn/go-sqlite3"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const (
	maxBodyBytes = 1 << 20
	limitCents   = 100_000
)

const schema = `CREATE TABLE IF NOT EXISTS charges (
	id       INTEGER PRIMARY KEY,
	key      TEXT NOT NULL UNIQUE,
	order_id TEXT NOT NULL,
	cents    INTEGER NOT NULL
)`

var orderID = regexp.MustCompile(`^[\w-]{1,64}$`)

type payment struct {
	Order string `json:"order"`
	Cents int64  `json:"cents"`
}

type receipt struct {
	ChargeID int64 `json:"charge_id"`
	payment
}

// failure is an error in the form that Satay records. It is final if another attempt would end the same way.
type failure struct {
	status  int
	final   bool
	Type    string `json:"type"`
	Message string `json:"message"`
}

type handler struct {
	db      *sql.DB
	webhook *standardwebhooks.Webhook
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
	var answer any
	answer, failed := h.charge(r)
	if failed != nil {
		if failed.final {
			w.Header().Set("Satay-Retry", "never")
		}
		w.WriteHeader(failed.status)
		answer = map[string]*failure{"error": failed}
	}
	if err := json.NewEncoder(w).Encode(answer); err != nil {
		log.Print(err)
	}
}

func (h handler) charge(r *http.Request) (*receipt, *failure) {
	body, err := io.ReadAll(r.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, &failure{http.StatusRequestEntityTooLarge, true, "InvalidCharge", "send a whole body of at most 1 MiB"}
	}
	// This is not final: once the body arrives whole and the secrets agree, the next attempt succeeds.
	if err != nil || h.webhook.Verify(body, r.Header) != nil {
		return nil, &failure{http.StatusUnauthorized, false, "SignatureError", "the signature is wrong or too old"}
	}
	var in payment
	if json.Unmarshal(body, &in) != nil || !orderID.MatchString(in.Order) || in.Cents <= 0 {
		return nil, &failure{http.StatusUnprocessableEntity, true, "InvalidCharge", "send an order id and whole cents"}
	}
	if in.Cents > limitCents {
		return nil, &failure{http.StatusPaymentRequired, true, "CardDeclined", "the amount is over the limit"}
	}
	// webhook-id equals Idempotency-Key, and is the one of the two that the signature covers.
	charged, err := h.record(r.Context(), r.Header.Get("Webhook-Id"), in)
	if err != nil {
		log.Print(err)
		return nil, &failure{http.StatusServiceUnavailable, false, "DatabaseError", "the charge could not be recorded"}
	}
	if charged.payment != in {
		return nil, &failure{http.StatusConflict, true, "KeyReused", "this key was used for another charge"}
	}
	return &charged, nil
}

// record makes the charge unless its key has one, and gives the key's charge. The key is in the row that is the
// effect, so no crash can leave one without the other.
func (h handler) record(ctx context.Context, key string, in payment) (charged receipt, err error) {
	_, err = h.db.ExecContext(ctx, `INSERT INTO charges (key, order_id, cents) VALUES (?, ?, ?)
		ON CONFLICT (key) DO NOTHING`, key, in.Order, in.Cents)
	if err != nil {
		return charged, err
	}
	err = h.db.QueryRowContext(ctx, `SELECT id, order_id, cents FROM charges WHERE key = ?`, key).
		Scan(&charged.ChargeID, &charged.Order, &charged.Cents)
	return charged, err
}

func serve(addr, file, secret string) error {
	webhook, err := standardwebhooks.NewWebhook(secret)
	if err != nil || secret == "" {
		return errors.New("set SIGNING_SECRET to one of the service's SATAY_SIGNING_SECRETS")
	}
	db, err := sql.Open("sqlite3", file+"?_synchronous=FULL")
	if err != nil {
		return err
	}
	defer db.Close()
	db.SetMaxOpenConns(1)
	if _, err := db.Exec(schema); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	http.Handle("POST /charge", handler{db, webhook})
	fmt.Printf("The handler is listening on http://%s\n", listener.Addr())
	return (&http.Server{ReadTimeout: time.Minute}).Serve(listener)
}

func main() {
	addr := flag.String("addr", "127.0.0.1:9000", "where to listen")
	file := flag.String("db", "charges.db", "the SQLite file")
	flag.Parse()
	log.Fatal(serve(*addr, *file, os.Getenv("SIGNING_SECRET")))
}
