package cli

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/satay-go/satay/internal/store"
)

// storeFlags are for a command that reads a store on either database, beside the service.
type storeFlags struct {
	DataDir     string `default:"./.satay" help:"The service's data directory."`
	DatabaseURL string `placeholder:"URL" help:"The service's PostgreSQL database, in place of --data-dir."`
	keyFlag
}

func (f *storeFlags) Validate() error { return checkPath("--data-dir", f.DataDir) }

func (f *storeFlags) options(out console) (store.Options, error) {
	keys, err := f.keys()
	return store.Options{
		DataDir: f.DataDir, DatabaseURL: f.DatabaseURL, Keys: keys, Log: slog.New(slog.NewTextHandler(out.stderr, nil)),
	}, err
}

type dbCheck struct{ storeFlags }

func (c *dbCheck) Help() string {
	return fmt.Sprintf("It changes nothing. It exits with %d if it found damage, and with %d if it could not read on.",
		exitDamaged, exitFailed)
}

func (c *dbCheck) Run(ctx context.Context, out console) error {
	options, err := c.options(out)
	if err != nil {
		return err
	}
	checked, err := store.Check(ctx, options, out.printDamage)
	if err != nil {
		return err
	} else if checked.Damaged > 0 {
		return &exitError{code: exitDamaged, error: fmt.Errorf(
			"the store is damaged, in the %d place(s) named; restore a backup, or delete or replace those", checked.Damaged)}
	}
	_, err = fmt.Fprintf(out.stdout, "Read %d run(s), and found no damage.\n", checked.Runs)
	return err
}

// printDamage quotes what comes from the store, which a damaged one may have any bytes in.
func (out console) printDamage(d store.Damage) {
	fmt.Fprintf(out.stdout, "damaged: %q: %q\n", d.Owner, d.Part)
}
