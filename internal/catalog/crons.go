package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

// UnknownCronError is the code of the refusal of a name that no cron has.
const UnknownCronError = "UnknownCronError"

// What a cron does at an instant while its last run has not ended.
const (
	OverlapSkip  = "skip"
	OverlapAllow = "allow"
)

// Cron starts a workflow at each instant of a schedule.
type Cron struct {
	// Timezone defaults to UTC, Input to null and Overlap to OverlapSkip.
	Name, Cron, Timezone, Workflow string
	Input                          json.RawMessage
	Overlap                        string
	Paused                         bool
	// NextAt, which is zero while paused, and LastRunID are ignored in a put.
	NextAt    time.Time
	LastRunID string
}

// CronKey is the start key of the run of a cron's instant.
func CronKey(name string, instant time.Time) string {
	return "cron:" + name + ":" + instant.UTC().Format(time.RFC3339)
}

// CheckCron returns the definition that PutCron would store, or its refusal. The workflow need not exist if it is
// among those that are coming.
func (c *Catalog) CheckCron(cron Cron, coming []string) (Cron, error) {
	row, _, err := c.newCron(cron, coming)
	checked := cronOf(row)
	checked.Paused = cron.Paused
	return checked, err
}

func (c *Catalog) newCron(cron Cron, coming []string) (*store.Cron, *Schedule, error) {
	row := &store.Cron{
		Name: cron.Name, Line: cron.Cron, Timezone: cmp.Or(cron.Timezone, "UTC"), Workflow: cron.Workflow,
		Input: cron.Input, Overlap: cmp.Or(cron.Overlap, OverlapSkip),
	}
	if len(row.Input) == 0 {
		row.Input = json.RawMessage("null")
	}
	schedule, err := ParseSchedule(row.Line, row.Timezone)
	if err = cmp.Or(err, c.checkCron(row, coming)); err == nil && c.options.WriteRedaction {
		row.Input, _ = c.options.Redactor.Value(row.Input)
	}
	return row, schedule, err
}

// PutCron defines or replaces a cron, and reports whether its name is new.
func (c *Catalog) PutCron(ctx context.Context, cron Cron) (stored Cron, created bool, err error) {
	row, schedule, err := c.newCron(cron, nil)
	if err != nil {
		return Cron{}, false, err
	}
	created, err = c.options.Store.PutCron(ctx, row, c.nextInstant(row, schedule, cron.Paused))
	if err != nil {
		return Cron{}, false, err
	}
	if c.options.Changed != nil {
		c.options.Changed()
	}
	return cronOf(row), created, nil
}

// nextInstant says when a definition fires first, given the one that it replaces.
func (c *Catalog) nextInstant(row *store.Cron, schedule *Schedule, paused bool) func(*store.Cron) store.NextInstant {
	return func(old *store.Cron) store.NextInstant {
		switch {
		case paused:
			return store.NextInstant{}
		case old != nil && !old.NextWall.IsZero() && old.Line == row.Line && old.Timezone == row.Timezone:
			return old.NextInstant // By this node's zone data, the instant that fired last may be still to come.
		}
		next := schedule.Next(dealtWithUntil(old, c.options.Clock.Now()))
		return store.NextInstant{NextAt: next, NextWall: schedule.Wall(next)}
	}
}

// dealtWithUntil is the time after which a new definition's instants count. An instant that is due and not yet fired
// is still to come, and one that a node with a faster clock has fired is not.
func dealtWithUntil(old *store.Cron, now time.Time) time.Time {
	switch {
	case old == nil:
		return now
	case old.ClaimedAt.After(now):
		return old.ClaimedAt
	case !old.NextAt.IsZero() && !old.NextAt.After(now):
		return old.NextAt.Add(-time.Nanosecond)
	}
	return now
}

func (c *Catalog) checkCron(cron *store.Cron, coming []string) error {
	limits := &c.options.Limits
	err := cmp.Or(
		journal.CheckName("a cron's name", cron.Name), journal.CheckName("workflow", cron.Workflow),
		limits.CheckKey("the key of this cron's runs, which holds its name,", CronKey(cron.Name, time.Time{})),
		limits.CheckValue("input", cron.Input),
	)
	if err != nil {
		return err
	}
	if cron.Overlap != OverlapSkip && cron.Overlap != OverlapAllow {
		return invalid("overlap must be %s or %s", OverlapSkip, OverlapAllow)
	}
	return c.checkStarted(cron.Workflow, coming)
}

// checkStarted refuses a cron's or a hook's workflow unless it exists or is among those that are coming.
func (c *Catalog) checkStarted(workflow string, coming []string) error {
	if _, ok := c.Newest(workflow); !ok && !slices.Contains(coming, workflow) {
		return journal.Refuse(journal.Invalid, journal.UnknownWorkflowError,
			"there is no workflow %[1]s; define it first, with PUT /v1/workflows/%[1]s", workflow)
	}
	return nil
}

func cronOf(row *store.Cron) Cron {
	return Cron{
		Name: row.Name, Cron: row.Line, Timezone: row.Timezone, Workflow: row.Workflow, Input: row.Input,
		Overlap: row.Overlap, Paused: row.NextAt.IsZero(), NextAt: row.NextAt, LastRunID: row.LastRunID,
	}
}

// Cron returns one cron.
func (c *Catalog) Cron(ctx context.Context, name string) (Cron, error) {
	row, err := c.options.Store.Cron(ctx, name)
	if row == nil {
		return Cron{}, cmp.Or(err, unknown(UnknownCronError, "cron", name))
	}
	return cronOf(row), nil
}

// Crons returns every cron, in order of name.
func (c *Catalog) Crons(ctx context.Context) ([]Cron, error) {
	rows, err := c.options.Store.Crons(ctx)
	crons := make([]Cron, len(rows))
	for i, row := range rows {
		crons[i] = cronOf(row)
	}
	return crons, err
}

// DeleteCron removes a cron. The runs that it has started go on.
func (c *Catalog) DeleteCron(ctx context.Context, name string) error {
	if journal.CheckName("cron", name) == nil {
		if found, err := c.options.Store.DeleteCron(ctx, name); found || err != nil {
			return err
		}
	}
	return unknown(UnknownCronError, "cron", name)
}
