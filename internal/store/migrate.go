package store

import (
	"errors"
	"fmt"

	"github.com/golang-migrate/migrate/v4"
	"github.com/golang-migrate/migrate/v4/database"
	"github.com/golang-migrate/migrate/v4/source/iofs"

	"github.com/satay-go/satay/migrations"
)

// knownSchema is the version of the newest migration.
const knownSchema = 9

type rowGetter interface {
	Get(dest any, query string, args ...any) error
}

// migrateUp brings the schema up to date, or stops after a batch of convert that was not the last and reports false.
// The caller keeps other services from doing the same meanwhile.
func migrateUp(
	db rowGetter, driver database.Driver, dialect string, convert func() (finished bool, err error),
) (finished bool, err error) {
	version, dirty, err := driver.Version()
	if err != nil {
		return false, fmt.Errorf("read the schema's version: %w", err)
	}
	var applied struct {
		Version      int `db:"version"`
		OldestUsable int `db:"oldest_usable"`
	}
	err = db.Get(&applied, `SELECT version, oldest_usable FROM schema_steps ORDER BY version DESC LIMIT 1`)
	switch {
	case err != nil && (version == database.NilVersion || version == 1 && dirty):
		applied.Version = database.NilVersion // The first migration, which makes that table, has not committed.
	case err != nil:
		return false, fmt.Errorf("read the schema's version: %w", err)
	case applied.OldestUsable > knownSchema || version > applied.Version && version > knownSchema && !dirty:
		return false, fmt.Errorf("the database's schema (version %d) is too new for this binary, which knows version %d; "+
			"run a newer release of Satay", version, knownSchema)
	case applied.Version > knownSchema:
		return true, nil // A newer release added to the schema, and says that this one can still use it.
	}
	if dirty {
		// A migration was cut short. It is one transaction, so schema_steps says whether it happened.
		if err := driver.SetVersion(applied.Version, false); err != nil {
			return false, fmt.Errorf("recover from an interrupted migration: %w", err)
		}
	}

	source, err := iofs.New(migrations.Files, dialect)
	if err != nil {
		return false, fmt.Errorf("read migrations: %w", err)
	}
	// The migrator is not closed, because that would close db.
	migrator, err := migrate.NewWithInstance("iofs", source, dialect, driver)
	if err == nil && applied.Version < convertingSchema {
		err = migrator.Migrate(convertingSchema)
	}
	if err == nil && applied.Version <= convertingSchema {
		if finished, err := convert(); !finished {
			return false, err
		}
	}
	if err == nil {
		err = migrator.Up()
	}
	if err != nil && !errors.Is(err, migrate.ErrNoChange) {
		return false, fmt.Errorf("migrate the schema: %w", err)
	}
	return true, nil
}
