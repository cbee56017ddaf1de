package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func (s *service) sqliteFile() string { return filepath.Join(s.dir, ".satay", "satay.db") }

// storeMiB is the size of a Satay service's tables and indexes, and of its write-ahead log.
func (s *service) storeMiB(ctx context.Context) (tables, wal float64, err error) {
	var tablesErr, walErr error
	if s.database == nil {
		tables, tablesErr = fileBytes(s.sqliteFile())
		wal, walErr = fileBytes(s.sqliteFile() + "-wal")
	} else {
		tables, tablesErr = s.database.number(ctx, `SELECT pg_database_size(current_database())`)
		wal, walErr = s.database.number(ctx, `SELECT sum(size) FROM pg_ls_waldir()`)
	}
	return tables / (1 << 20), wal / (1 << 20), errors.Join(tablesErr, walErr)
}

// storedBytes is the size of a Satay service's data, without its write-ahead log. On SQLite it restarts the service.
func (s *service) storedBytes(ctx context.Context) (float64, error) {
	if s.database == nil {
		return s.restartForSize(ctx)
	}
	return s.database.number(ctx, `SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables`)
}

// restartForSize is storedBytes with a clean restart on either database. Closing SQLite moves all of its write-ahead
// log into its file.
func (s *service) restartForSize(ctx context.Context) (size float64, err error) {
	if err := s.terminate(); err != nil {
		return 0, err
	}
	if s.database != nil {
		size, err = s.storedBytes(ctx)
	} else if wal, _ := fileBytes(s.sqliteFile() + "-wal"); wal > 0 { // Normally there is no such file.
		err = fmt.Errorf("a clean stop left %.0f bytes in SQLite's write-ahead log", wal)
	} else {
		size, err = fileBytes(s.sqliteFile())
	}
	err = errors.Join(err, s.start(ctx, s.cmd.Path, s.cmd.Args[1:]))
	s.api.url = s.url
	return size, err
}

func fileBytes(path string) (float64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	return float64(info.Size()), nil
}

// sql runs a script on a Satay service's store with the database's own shell. Both shells print a header, and then
// rows, with | between the columns.
func (s *service) sql(ctx context.Context, script string) (string, error) {
	shell := exec.CommandContext(ctx, "sqlite3", "-init", os.DevNull, "-bail", "-header", s.sqliteFile())
	if s.database != nil {
		shell = s.database.psql(ctx, "--quiet", "--set", "ON_ERROR_STOP=1")
	}
	var complaints bytes.Buffer
	shell.Stdin, shell.Stderr = strings.NewReader(script), &complaints
	out, err := shell.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", shell.Path, err, &complaints)
	}
	return string(out), nil
}
