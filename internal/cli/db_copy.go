package cli

import (
	"context"
	"fmt"
	"text/tabwriter"

	"github.com/satay-go/satay/internal/server"
	"github.com/satay-go/satay/internal/store"
)

type dbCopy struct {
	From string `required:"" env:"-" placeholder:"DIR" help:"The data directory of the stopped service."`
	To   string `required:"" env:"SATAY_DATABASE_URL" placeholder:"URL" help:"The empty PostgreSQL database."`
	keyFlag

	ReuseMovedStore bool `env:"-" help:"Copy a store that has been copied before. Only one copy may ever be served."`
}

func (c *dbCopy) Help() string {
	return "The copy is one transaction, and is checked before it commits. The source is marked as moved."
}

func (c *dbCopy) Validate() error { return checkPath("--from", c.From) }

func (c *dbCopy) Run(ctx context.Context, out console) error {
	token, err := server.KeptToken(c.From)
	if err != nil {
		return err
	}
	keys, err := c.keys()
	if err != nil {
		return err
	}
	tables, err := store.Copy(ctx, c.From, c.To, token, keys, c.ReuseMovedStore)
	if err != nil {
		return err
	}
	report := tabwriter.NewWriter(out.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(report, "TABLE\tROWS")
	for _, table := range tables {
		fmt.Fprintf(report, "%s\t%d\n", table.Name, table.Rows)
	}
	if token != "" {
		fmt.Fprintln(report, "The admin token was copied too.")
	}
	fmt.Fprintln(report, "Copied and checked. Start the nodes with --database-url.")
	fmt.Fprintf(report, "The store in %s is marked as moved, and no service will start on it.\n", c.From)
	return report.Flush()
}
