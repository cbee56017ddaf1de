package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/satay-go/satay/internal/server"
)

type dbRestore struct {
	From    string `required:"" env:"-" placeholder:"FILE" help:"The backup, of this or an earlier release."`
	DataDir string `default:"./.satay" help:"The data directory of the stopped service, or a new one."`
	Paused  bool   `env:"-" help:"Pause every live run, and skip the crons' instants that are due."`
	keyFlag

	ReuseMovedStore bool `env:"-" help:"Restore a store that \"satay db copy\" has moved. Only one may ever be served."`
}

func (c *dbRestore) Help() string {
	return "All of the backup is checked first. The store that was there is kept, in a folder named replaced-TIME."
}

func (c *dbRestore) Validate() error {
	return errors.Join(checkPath("--from", c.From), checkPath("--data-dir", c.DataDir))
}

func (c *dbRestore) Run(ctx context.Context, out console) error {
	done, err := server.Restore(ctx, server.Restoring{
		From: c.From, DataDir: c.DataDir, EncryptionKeys: c.EncryptionKeys, Paused: c.Paused,
		ReuseMoved: c.ReuseMovedStore, Report: out.printDamage,
	}, out.stderr)
	if err != nil {
		return err
	}
	report := fmt.Sprintf("Checked and restored %d run(s).\n", done.Runs)
	if c.Paused {
		report += fmt.Sprintf("%d live run(s) are paused; \"satay runs resume\" lets them go on.\n", done.Paused)
	}
	if len(done.SkippedCrons) > 0 {
		report += "These crons were due, and wait for their next instants: " + strings.Join(done.SkippedCrons, ", ") + ".\n"
	}
	if done.Replaced != "" {
		report += "The store that was there is in " + done.Replaced + ".\n"
	}
	_, err = fmt.Fprint(out.stdout, escapeLines(report))
	return err
}
