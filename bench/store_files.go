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
