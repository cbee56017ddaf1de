package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/satay-go/satay/internal/store"
	"github.com/satay-go/satay/internal/values"
)

// keyFlag is for a command that reads a store's values without the service.
type keyFlag struct {
	EncryptionKeys string `placeholder:"KEYS" help:"The service's encryption keys, if it has any."`
}

// keys is not left to the flag's type, because kong would quote the variable's value in its error.
func (f *keyFlag) keys() (values.Keys, error) {
	keys, err := values.ParseKeys(f.EncryptionKeys)
	if err != nil {
		return nil, fmt.Errorf("--encryption-keys: %w", err)
	}
	return keys, nil
}

type dbReencrypt struct {
	storeFlags

	KeepFreeSpace bool `env:"-" help:"Put off rewriting the database's files, whose free space has the old values."`
}

func (c *dbReencrypt) Help() string {
	return "Restart every node with the same keys first. The service goes on working, and the command can be stopped " +
		"and run again. The database's files are rewritten last, while writes wait."
}

func (c *dbReencrypt) Run(ctx context.Context, out console) error {
	options, err := c.options(out)
	if err != nil {
		return err
	} else if len(options.Keys) == 0 {
		return errors.New(`set SATAY_ENCRYPTION_KEYS as the service has it; only "satay dev" takes it from .env`)
	}
	done, err := store.Reencrypt(ctx, options, !c.KeepFreeSpace)
	if err != nil {
		return err
	}
	report := fmt.Sprintf("Rewrote %d value(s). All are under the first key, %s.\n",
		done.Values, options.Keys.First().ID())
	if len(done.Retired) > 0 {
		report += "The store no longer needs " + strings.Join(done.Retired, ", ") + ", but older backups do.\n"
	}
	if done.Unscrubbed {
		report += "The files' free space may hold the old values until you run this without --keep-free-space.\n"
	}
	_, err = fmt.Fprint(out.stdout, report)
	return err
}
