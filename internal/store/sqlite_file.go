package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/jmoiron/sqlx"
)

const (
	// SQLite's file format has a header of 100 bytes, with one that says whether the file uses a write-ahead log.
	headerBytes = 100
	logModeAt   = 18
	withoutLog  = 1

	// firstLook bounds the check of a store's pages after a start, since the write-ahead log grows while it reads.
	firstLook = 5 * time.Second
)

// prepareFile makes the database's file if there is none, and refuses one that SQLite would take for new, or would
// corrupt. It must come before SQLite opens the file, which deletes the log of an empty one.
func prepareFile(path string) error {
	log, err := os.Stat(path + "-wal")
	hasLog := err == nil && log.Size() > 0
	file, err := os.Open(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && hasLog:
		return fmt.Errorf("%s is missing, but its log %[1]s-wal is there; restore a backup with \"satay db restore\", "+
			"or delete the log to start with an empty store", path)
	case errors.Is(err, fs.ErrNotExist):
		return createFile(path)
	case err != nil:
		return fmt.Errorf("open the database: %w", err)
	}
	defer file.Close()
	var header [headerBytes]byte
	switch n, err := io.ReadFull(file, header[:]); {
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%s has been emptied, or is not a database (it has %d bytes); restore a backup with "+
			"\"satay db restore\", or delete the file to start with an empty store", path, n)
	case err != nil:
		return fmt.Errorf("read the database: %w", err)
	case hasLog && header[logModeAt] == withoutLog:
		return fmt.Errorf("%s is a backup, and %[1]s-wal is the log of another store, which would corrupt it; "+
			"restore it with \"satay db restore\"", path)
	}
	return nil
}

// createFile gives the file its name only once it has a header, so that a kill cannot leave it empty.
func createFile(path string) error {
	fresh := path + ".new"
	// SQLite gives its log and shared memory the mode of this file, which it would otherwise make readable to all.
	err := os.WriteFile(fresh, nil, 0o600)
	if err == nil {
		var db *sqlx.DB
		if db, err = sqlx.Connect("sqlite3", sqliteURL(fresh, writerOptions)); err == nil {
			err = db.Close()
		}
	}
	if err == nil {
		err = os.Rename(fresh, path)
	}
	if err != nil {
		return fmt.Errorf("make the database: %w", err)
	}
	return syncFolder(filepath.Dir(path))
}

// present notices a file that was deleted, replaced or emptied under the service, which SQLite would go on writing to.
func (d sqlite) present() error {
	now, err := os.Stat(d.path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && (!os.SameFile(now, d.file) || now.Size() < headerBytes) {
		return fmt.Errorf("%s was deleted, replaced or emptied while in use", d.path)
	}
	return nil
}

// lookForDamage reads as many of the store's pages as it can in firstLook. Otherwise a damaged one shows only when a
// run needs it.
func (s *Store) lookForDamage(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, firstLook)
	defer cancel()
	var verdict string
	err := s.reader.GetContext(ctx, &verdict, `PRAGMA quick_check(1)`)
	if s.health.note(err); err == nil && verdict != "ok" && ctx.Err() == nil {
		_ = s.health.noteCorrupt(errors.New(verdict))
	}
}
