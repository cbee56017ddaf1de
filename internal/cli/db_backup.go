package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/satay-go/satay/internal/store"
)

type dbBackup struct {
	DataDir string `default:"./.satay" help:"The service's data directory."`
	To      string `required:"" env:"-" placeholder:"FILE" help:"The file to make. It must not exist."`
}

func (c *dbBackup) Help() string {
	return `"satay db restore" puts it back.`
}

func (c *dbBackup) Validate() error {
	return errors.Join(checkPath("--data-dir", c.DataDir), checkPath("--to", c.To))
}

func (c *dbBackup) Run(ctx context.Context, out console) error {
	runs, size, err := store.Backup(ctx, c.DataDir, c.To)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out.stdout, "Wrote and checked %s: %d run(s), %s\n", c.To, runs, humanize.IBytes(uint64(size)))
	return err
}
