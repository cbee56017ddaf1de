package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/jmoiron/sqlx"
)

// A restore prepares the new store in stagingFolder, and takes effect when that is renamed to readyFolder.
// The files are then swapped, which takes several renames. After a kill, whoever next locks the data directory goes on
// with those, so a service finds the old store or the new, and never one with the other's log.
const (
	stagingFolder = ".restore-partial"
	readyFolder   = ".restore-ready"
	restoredFile  = "restored.db"
)

// Restoring says how to restore.
type Restoring struct {
	// From is the backup's file, which is only read.
	From string
	// Report is told of each damage in the backup.
	Report func(Damage)
	// Edit, if set, may change the checked store in a data directory of its own, before it is put in place.
	Edit func(dataDir string) error
}

// Restored is what Restore has done.
type Restored struct {
	Runs int64
	// Replaced is the folder that has the store that was there, or "".
	Replaced string
}

// Restore checks a backup, and makes it the store in o.DataDir, which no service may be using. Unless it is edited, the
// backup of an older release keeps its format, so that the release can be gone back to.
func Restore(ctx context.Context, o Options, r Restoring) (done Restored, err error) {
	if file, err := os.Stat(r.From); err != nil {
		return done, fmt.Errorf("find the backup: %w", err)
	} else if file.IsDir() {
		return done, fmt.Errorf("%s is a folder; give the backup's file", r.From)
	}
	dir, err := filepath.Abs(o.DataDir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return done, fmt.Errorf("make the data directory: %w", err)
	}
	lock := flock.New(filepath.Join(dir, lockFile))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return done, fmt.Errorf("lock the data directory: %w", err)
	case !locked:
		return done, fmt.Errorf("a service or another restore is using %s; stop it first", dir)
	}
	defer lock.Close()
	if _, err := finishRestore(dir); err != nil {
		return done, err
	}

	o.DataDir = filepath.Join(dir, stagingFolder)
	defer os.RemoveAll(o.DataDir)
	if done.Runs, err = stage(ctx, o, r); err != nil {
		return done, fmt.Errorf("nothing was restored: %w", err)
	}
	if err := os.Rename(o.DataDir, filepath.Join(dir, readyFolder)); err != nil {
		return done, fmt.Errorf("nothing was restored: %w", err)
	}
	done.Replaced, err = finishRestore(dir)
	return done, err
}

// stage leaves the new store in o.DataDir as restoredFile, on disk and with no log.
func stage(ctx context.Context, o Options, r Restoring) (runs int64, err error) {
	version, err := copyBackup(ctx, r.From, o.DataDir)
	if err != nil {
		return 0, err
	}
	o.Throwaway = true // The file is synced once, at the end.
	converted, err := Open(ctx, o)
	if err == nil {
		err = converted.Close()
	}
	if err != nil {
		return 0, err
	}
	checked, err := Check(ctx, o, r.Report)
	switch {
	case err != nil:
	case checked.Damaged > 0:
		err = fmt.Errorf("the backup is damaged; use another, or copy it into an empty folder as %s to serve the rest",
			databaseFile)
	case r.Edit != nil:
		err = r.Edit(o.DataDir)
	case version < knownSchema:
		_, err = copyBackup(ctx, r.From, o.DataDir)
	}
	if err == nil {
		err = sealStaged(ctx, o.DataDir)
	}
	return checked.Runs, err
}

// copyBackup makes dir a data directory that has only a copy of the backup, and returns the version of its schema. The
// copy includes what is in the backup's log, if it is a store that a restore has replaced.
func copyBackup(ctx context.Context, from, dir string) (version int, err error) {
	backup, err := readSQLite(ctx, from)
	if err != nil {
		return 0, err
	}
	defer backup.Close()
	path := filepath.Join(dir, databaseFile)
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700), os.WriteFile(path, nil, 0o600)); err != nil {
		return 0, fmt.Errorf("make room for the copy: %w", err)
	}
	if _, err := backup.ExecContext(ctx, `VACUUM INTO ?`, path); isCorrupt(err) {
		return 0, fmt.Errorf("the backup is damaged: %w", err)
	} else if err != nil {
		return 0, fmt.Errorf("copy the backup: %w", err)
	}
	return schemaVersion(ctx, backup)
}

func sealStaged(ctx context.Context, dir string) error {
	path := filepath.Join(dir, databaseFile)
	db, err := sqlx.ConnectContext(ctx, "sqlite3", sqliteURL(path, "mode=rw&_journal_mode=DELETE")) // It empties the log.
	if err == nil {
		err = db.Close()
	}
	if err != nil {
		return fmt.Errorf("finish the copy: %w", err)
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err == nil {
		err = errors.Join(file.Sync(), file.Close())
	}
	if err == nil {
		err = errors.Join(os.RemoveAll(filepath.Join(dir, lockFile)), os.Rename(path, filepath.Join(dir, restoredFile)))
	}
	if err != nil {
		return fmt.Errorf("finish the copy: %w", err)
	}
	return syncFolder(dir)
}

// exists takes a file that cannot be looked at for one that is there, so that using it gives the error.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// finishRestore completes the restore that has taken effect in a data directory, if any has. The caller holds the
// directory's lock. It returns the folder that has the replaced store, or "".
func finishRestore(dir string) (replaced string, err error) {
	ready := filepath.Join(dir, readyFolder)
	if !exists(ready) {
		return "", nil
	}
	if exists(filepath.Join(ready, restoredFile)) {
		if err := swapStores(dir, ready); err != nil {
			return "", fmt.Errorf("put the restored store in place: %w", err)
		}
	}
	if os.Remove(ready) != nil { // It is not empty.
		name := filepath.Join(dir, "replaced-"+time.Now().UTC().Format("20060102-150405"))
		replaced = name
		for n := 2; exists(replaced); n++ {
			replaced = fmt.Sprint(name, "-", n)
		}
		if err := os.Rename(ready, replaced); err != nil {
			return "", fmt.Errorf("name the folder of the replaced store: %w", err)
		}
	}
	return replaced, syncFolder(dir)
}

// swapStores moves the old store's files into ready, and then the new one out of it. Each stage is on disk before the
// next begins.
func swapStores(dir, ready string) error {
	if err := syncFolder(dir); err != nil {
		return err
	}
	for _, suffix := range []string{"", "-wal", "-shm", "-journal"} {
		old, kept := filepath.Join(dir, databaseFile+suffix), filepath.Join(ready, databaseFile+suffix)
		if !exists(old) {
			continue
		} else if exists(kept) { // A release that knows nothing of restores has been started in between.
			return fmt.Errorf("both %s and %s exist; move away the one that you do not need", old, kept)
		}
		if err := os.Rename(old, kept); err != nil {
			return err
		}
	}
	if err := errors.Join(syncFolder(ready), syncFolder(dir)); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(ready, restoredFile), filepath.Join(dir, databaseFile)); err != nil {
		return err
	}
	return syncFolder(dir)
}

// refuseHalfRestored keeps a command that takes no lock from reading a store that a restore has replaced.
func refuseHalfRestored(path string) error {
	dir := filepath.Dir(path)
	_, err := os.Lstat(filepath.Join(dir, readyFolder, restoredFile))
	if err == nil && filepath.Base(path) == databaseFile {
		return fmt.Errorf("a restore into %s was cut short; start the service, which finishes it", dir)
	}
	return nil
}

// HasRealClock reports whether a service on the real clock has used the SQLite store in dataDir.
func HasRealClock(ctx context.Context, dataDir string) (used bool, err error) {
	db, err := readSQLite(ctx, filepath.Join(dataDir, databaseFile))
	if err != nil {
		return false, err
	}
	defer db.Close()
	err = db.GetContext(ctx, &used, `SELECT EXISTS (SELECT 1 FROM settings WHERE name = 'clock')`)
	return used, err
}
