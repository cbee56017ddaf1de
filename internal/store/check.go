package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/values"
)

// maxRemembered bounds the owners that a check remembers having named. Beyond it, one may be named twice.
const maxRemembered = 100_000

// Damage is something of which a part cannot be read.
type Damage struct {
	// Owner is like "run order-1" or "cron nightly".
	Owner string
	// Part is the first thing that was found wrong with it.
	Part string
}

// Checked is what Check has read.
type Checked struct{ Runs, Damaged int64 }

// check is one run of Check.
type check struct {
	*Store
	Checked
	report     func(Damage)
	named      map[string]bool
	reportedAt time.Time
}

// Check reads all of a store, and reports what is damaged. It writes nothing, and a service may be using the store. An
// error means that it could not read on.
func Check(ctx context.Context, o Options, report func(Damage)) (Checked, error) {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	c := &check{Store: &Store{opts: o}, report: report, named: map[string]bool{}, reportedAt: time.Now()}
	c.writingKey.Store(o.Keys.First()) // Large values are looked for under this key first.
	if err := c.openToRead(ctx); err != nil {
		return Checked{}, err
	}
	defer c.reader.Close()
	if err := c.requireReadable(ctx); err != nil {
		return Checked{}, err
	}
	// A part that the database cannot read ends one pass, and the others still name what they can.
	passes := []func(context.Context) error{c.pages, c.runs, c.messages}
	for _, column := range sealedColumns {
		if column.table != "journal" && column != twinData && column != inboxData { // The other passes read those.
			passes = append(passes, func(ctx context.Context) error { return c.column(ctx, column) })
		}
	}
	for _, pass := range passes {
		if err := pass(ctx); isCorrupt(err) {
			c.note("the database", err.Error())
		} else if err != nil {
			return c.Checked, fmt.Errorf("the check did not finish: %w", err)
		}
	}
	return c.Checked, nil
}

func (c *check) openToRead(ctx context.Context) (err error) {
	if !c.Shared() {
		c.dialect = sqlite{}
		c.reader, err = readSQLite(ctx, filepath.Join(c.opts.DataDir, databaseFile))
		return err
	}
	config, err := postgresConfig(c.opts.DatabaseURL)
	if err == nil {
		hosts := hostsOf(config)
		c.reader, c.dialect = postgresPool(hosts, 2), &postgres{hosts: hosts}
	}
	return err
}

// requireReadable refuses a store that this release, with these keys, would wrongly take for damaged.
func (c *check) requireReadable(ctx context.Context) error {
	var version, oldestUsable int
	err := c.reader.QueryRowContext(ctx, `SELECT version, oldest_usable FROM schema_steps ORDER BY version DESC LIMIT 1`).
		Scan(&version, &oldestUsable)
	switch {
	case err != nil:
		return fmt.Errorf("the database cannot be read as a Satay store: %w", err)
	case version < knownSchema:
		return errors.New("the store is in an older format; start this release's service on it once")
	case oldestUsable > knownSchema:
		return errors.New("the store is in a newer format; check it with the release that wrote it")
	}
	return c.checkKeys(ctx)
}

func (c *check) note(owner, part string) {
	if c.named[owner] {
		return
	}
	if len(c.named) < maxRemembered {
		c.named[owner] = true
	}
	c.Damaged++
	c.report(Damage{owner, part})
}

// judge notes the error of a read as damage, unless it says nothing about what is stored. Then it returns it.
func (c *check) judge(owner, part string, err error) error {
	if err == nil || journal.Refused(err, journal.Unavailable) {
		return err
	}
	c.note(owner, part)
	return nil
}

// pages has SQLite check its tables and indexes. PostgreSQL checks only the pages that are read.
func (c *check) pages(ctx context.Context) error {
	if c.Shared() {
		return nil
	}
	var verdict string
	err := c.reader.GetContext(ctx, &verdict, `PRAGMA integrity_check(1)`)
	if err == nil && verdict != "ok" {
		c.note("the database", strings.Join(strings.Fields(verdict), " "))
	}
	return err
}

// messages reads the unread messages with their payloads.
func (c *check) messages(ctx context.Context) error {
	rows, err := c.reader.QueryxContext(ctx,
		`SELECT `+messageColumns+`, `+holderOf+` AS run_id FROM inbox i`)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var row struct {
			storedMessage
			RunID string `db:"run_id"`
		}
		if err := rows.StructScan(&row); err != nil {
			return err
		}
		message, err := c.openMessage(&row.storedMessage)
		if err == nil {
			err = c.LoadValues(ctx, &message.Payload)
		}
		if journal.Refused(err, journal.NotFound) {
			continue // It has been consumed meanwhile.
		}
		owner := "run " + row.RunID
		if row.RunID == anyRun {
			owner = fmt.Sprint("unread event ", row.Position)
		}
		if err := c.judge(owner, "an unread event of the type "+row.Type, err); err != nil {
			return err
		}
	}
	return rows.Err()
}

// column opens each value of a sealed column.
func (c *check) column(ctx context.Context, column *sealedColumn) error {
	return column.each(ctx, c.reader, func(owner string, at values.Place, stored []byte) error {
		return c.judge(owner, column.table+"."+column.name, column.check(c.door(), at, stored))
	})
}
