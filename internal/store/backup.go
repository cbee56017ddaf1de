package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/jmoiron/sqlx"
)

// Backup writes the SQLite store in dataDir, as of one moment, to a new file that only its owner can read. A service
// may be using the store, and is not held up. The file gets its name only once it is whole, checked and on disk.
func Backup(ctx context.Context, dataDir, to string) (runs, size int64, err error) {
	taken := fmt.Errorf("%s exists already, and a backup replaces nothing; give the name of a new file", to)
	if _, err := os.Lstat(to); err == nil {
		return 0, 0, taken
	}
	source, err := readSQLite(ctx, filepath.Join(dataDir, databaseFile))
	if err != nil {
		return 0, 0, err
	}
	defer source.Close()
	dir, err := filepath.Abs(filepath.Dir(to))
	if err != nil {
		return 0, 0, fmt.Errorf("find the backup's folder: %w", err)
	}
	partial, err := os.CreateTemp(dir, ".satay-backup-*.partial")
	if err != nil {
		return 0, 0, fmt.Errorf("make a file in the backup's folder: %w", err)
	}
	defer os.Remove(partial.Name())
	defer partial.Close()

	if _, err := source.ExecContext(ctx, `VACUUM INTO ?`, partial.Name()); isCorrupt(err) {
		return 0, 0, fmt.Errorf("the store is damaged: %w", err)
	} else if err != nil {
		return 0, 0, fmt.Errorf("write the backup: %w", err)
	}
	if err := partial.Sync(); err != nil {
		return 0, 0, fmt.Errorf("sync the backup: %w", err)
	}
	if runs, size, err = checkBackup(ctx, partial.Name()); err != nil {
		return 0, 0, fmt.Errorf("check the backup: %w", err)
	}
	// Unlike a rename, a link fails if the name was taken meanwhile.
	switch err := os.Link(partial.Name(), to); {
	case errors.Is(err, fs.ErrExist):
		return 0, 0, taken
	case err != nil:
		return 0, 0, fmt.Errorf("name the backup (its file system must have hard links): %w", err)
	}
	return runs, size, syncFolder(dir)
}

func checkBackup(ctx context.Context, path string) (runs, size int64, err error) {
	backup, err := readSQLite(ctx, path)
	if err != nil {
		return 0, 0, err
	}
	defer backup.Close()
	if err := checkSQLite(ctx, backup); err != nil {
		return 0, 0, err
	}
	err = backup.QueryRowContext(ctx, `
		SELECT (SELECT count(*) FROM runs), page_count * page_size FROM pragma_page_count, pragma_page_size`,
	).Scan(&runs, &size)
	return runs, size, err
}

// checkSQLite reads all the pages and values of a store.
func checkSQLite(ctx context.Context, db *sqlx.DB) error {
	var verdict string
	switch err := db.GetContext(ctx, &verdict, `PRAGMA integrity_check(1)`); {
	case isCorrupt(err):
		return fmt.Errorf("the store is damaged: %w", err)
	case err != nil:
		return err
	case verdict != "ok":
		return fmt.Errorf("the store is damaged: %s", verdict)
	}
	version, err := schemaVersion(ctx, db)
	if err != nil || version < knownSchema {
		return err // Its values have not all been sealed yet.
	}
	return checkValues(ctx, db)
}

func syncFolder(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // It cannot sync a folder.
	}
	folder, err := os.Open(dir)
	if err == nil {
		err = errors.Join(folder.Sync(), folder.Close())
	}
	if err != nil {
		return fmt.Errorf("sync the folder %s: %w", dir, err)
	}
	return nil
}

// readSQLite opens a store's file for reading alone: it makes no store, migrates none, and locks no folder.
func readSQLite(ctx context.Context, path string) (*sqlx.DB, error) {
	if err := refuseHalfRestored(path); err != nil {
		return nil, err
	}
	path, err := filepath.Abs(path)
	var file os.FileInfo
	if err == nil {
		file, err = os.Stat(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no store in %s; give the service's data directory, which holds %s",
			filepath.Dir(path), databaseFile)
	} else if err != nil {
		return nil, fmt.Errorf("find the store: %w", err)
	} else if file.Size() < headerBytes { // SQLite would delete its log.
		return nil, fmt.Errorf("%s cannot be read as a Satay store: it is damaged, or has been emptied", path)
	}
	db, err := sqlx.Open("sqlite3", sqliteURL(path, "mode=ro"))
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	if _, err := schemaVersion(ctx, db); err != nil {
		return nil, errors.Join(fmt.Errorf("%s cannot be read as a Satay store: %w", path, err), db.Close())
	}
	return db, nil
}

func schemaVersion(ctx context.Context, db sqlx.QueryerContext) (version int, err error) {
	err = sqlx.GetContext(ctx, db, &version, `SELECT max(version) FROM schema_steps`)
	return version, err
}
