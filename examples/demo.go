// Package examples serves the example handlers, and registers their tasks and workflows through the public API.
package examples

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"github.com/jmoiron/sqlx"
	_ "github.com/mattn/go-sqlite3" // The driver for the examples' own tables.

	"github.com/satay-go/satay/examples/agent"
	"github.com/satay-go/satay/examples/approval"
	"github.com/satay-go/satay/examples/batch"
	"github.com/satay-go/satay/examples/charge"
	"github.com/satay-go/satay/examples/dunning"
	"github.com/satay-go/satay/examples/elt"
	"github.com/satay-go/satay/examples/exhaustion"
	"github.com/satay-go/satay/examples/internal/example"
	"github.com/satay-go/satay/examples/nightly"
	"github.com/satay-go/satay/examples/quote"
	"github.com/satay-go/satay/examples/rollout"
	"github.com/satay-go/satay/examples/saga"
	"github.com/satay-go/satay/examples/search"
	"github.com/satay-go/satay/examples/strict"
	"github.com/satay-go/satay/examples/tenants"
)

var all = []example.Example{
	quote.Example,
	exhaustion.Example,
	charge.Example,
	nightly.Example,
	batch.Example,
	strict.Example,
	approval.Example,
	elt.Example,
	agent.Example,
	rollout.Example,
	saga.Example,
	dunning.Example,
	search.Example,
	tenants.Example,
}

const maxRequestBytes = 1 << 20

// Demo is the running side of every example: its handlers and its tables.
type Demo struct {
	env example.Env
}

// Open sets every example up, keeping its tables in dir. The caller must Close the demo.
func Open(dir string) (*Demo, error) {
	db, err := openDatabase(dir)
	if err != nil {
		return nil, fmt.Errorf("open the demo's database: %w", err)
	}
	d := &Demo{env: example.Env{DB: db, Mux: http.NewServeMux(), URLs: map[string]string{}}}
	for _, e := range all {
		if err := e.Setup(&d.env); err != nil {
			return nil, errors.Join(fmt.Errorf("set up an example: %w", err), d.Close())
		}
	}
	return d, nil
}

func openDatabase(dir string) (*sqlx.DB, error) {
	path, err := filepath.Abs(filepath.Join(dir, "demo.db"))
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// SQLite would make the file readable by everyone.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := file.Close(); err != nil {
		return nil, err
	}
	dsn := url.URL{Scheme: "file", Path: filepath.ToSlash(path), RawQuery: "_journal_mode=WAL&_synchronous=FULL"}
	db, err := sqlx.Connect("sqlite3", dsn.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	return db, nil
}

// Handler serves the examples' routes. Mount it at /demo/ without stripping that prefix.
func (d *Demo) Handler() http.Handler {
	return http.MaxBytesHandler(d.env.Mux, maxRequestBytes)
}

// Close releases what the examples hold.
func (d *Demo) Close() error {
	var errs []error
	for _, closer := range d.env.Closers {
		errs = append(errs, closer())
	}
	return errors.Join(append(errs, d.env.DB.Close())...)
}

// TryIt is a shell command that runs the quote example on the service at baseURL. Each use starts a new run.
func TryIt(baseURL string) string {
	return fmt.Sprintf(`curl '%s/v1/runs?wait=30' -d '{"workflow":"quote","input":100}'`, baseURL)
}
