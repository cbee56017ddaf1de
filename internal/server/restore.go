package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"time"

	"github.com/alecthomas/kong"
	"golang.org/x/sync/errgroup"

	"github.com/satay-go/satay/internal/clock"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/store"
)

// pausedAtOnce is how many runs a restore pauses side by side, so that their commits are shared.
const pausedAtOnce = 64

// Restoring says what to restore, and where.
type Restoring struct {
	From, DataDir, EncryptionKeys string
	// Paused pauses every live run, and skips the crons' instants that are due.
	Paused     bool
	ReuseMoved bool
	Report     func(store.Damage)
}

// Restored is what Restore has done.
type Restored struct {
	store.Restored
	// Paused counts the live runs, and SkippedCrons names the crons that were due.
	Paused       int
	SkippedCrons []string
}

// Restore is store.Restore, and pauses the runs before the store is put in place.
func Restore(ctx context.Context, r Restoring, logTo io.Writer) (done Restored, err error) {
	var c Config
	if err := errors.Join(kong.ApplyDefaults(&c, defaults()), checkDataDir(r.DataDir)); err != nil {
		return done, err
	}
	// The service may have a higher limit than the default, and a run that met it here would fail.
	c.NoAuth, c.EncryptionKeys, c.MaxEvents, c.LogLevel = true, r.EncryptionKeys, math.MaxInt32, "error"
	keys, err := c.keys()
	if err != nil {
		return done, err
	}
	restoring := store.Restoring{From: r.From, Report: r.Report}
	if r.Paused {
		restoring.Edit = func(dataDir string) error {
			c.DataDir = dataDir
			return done.pause(ctx, &c, logTo)
		}
	}
	var p parts
	p.Log = slog.New(slog.NewTextHandler(logTo, nil))
	if isMissing(r.DataDir) {
		defer p.hideFromGit(r.DataDir)
	}
	done.Restored, err = store.Restore(ctx,
		store.Options{DataDir: r.DataDir, Keys: keys, ReuseMoved: r.ReuseMoved, Log: p.Log}, restoring)
	return done, err
}

// pause opens the store as a service that has no scheduler and cannot send, so that a pause is each run's only step.
func (done *Restored) pause(ctx context.Context, c *Config, logTo io.Writer) (err error) {
	if isReal, err := store.HasRealClock(ctx, c.DataDir); err != nil {
		return err
	} else if !isReal {
		c.Clock = "manual"
	}
	p := parts{offline: &OfflineOptions{Now: clock.Origin}}
	defer func() { err = errors.Join(err, p.close()) }()
	if err := p.assemble(ctx, c, logTo); err != nil {
		return err
	}
	live := store.RunFilter{Statuses: []journal.Status{journal.Queued, journal.Running, journal.Waiting, journal.Paused}}
	for cursor, more := "", true; more; more = cursor != "" {
		var page []journal.Run
		if page, cursor, err = p.Store.ListRuns(ctx, live, cursor, pausedAtOnce); err != nil {
			return err
		}
		var pausing errgroup.Group
		for i := range page {
			pausing.Go(func() error { return p.pauseRun(ctx, &page[i]) })
		}
		if err := pausing.Wait(); err != nil {
			return err
		}
		done.Paused += len(page)
	}
	done.SkippedCrons, err = p.Starts.SkipDueCrons(ctx)
	return err
}

func (p *parts) pauseRun(ctx context.Context, run *journal.Run) error {
	// A resume that was on its way when the backup was taken would otherwise come after the pause.
	signals, err := p.Store.InputsUntil(ctx, run.ID, time.UnixMicro(math.MaxInt64), math.MaxInt32)
	if err != nil {
		return err
	}
	pause := journal.SetPaused{Paused: true, Reason: "restored from a backup"}
	posted, err := p.Store.Signal(run.ID, pause, p.Clock.Now())
	if err != nil {
		return err
	}
	signals = append(signals, store.DueWork{
		RunID: run.ID, Work: journal.Work{Item: posted.Item, State: journal.WorkInput}, Signal: pause,
	})
	for i := range signals {
		if _, ok := signals[i].Signal.(journal.SetPaused); !ok {
			continue
		}
		taken := make(chan struct{})
		p.Driver.Offer(&signals[i], func() { close(taken) })
		select {
		case <-taken:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	now, err := p.Store.Run(ctx, run.ID)
	if err == nil && now.Status != journal.Paused {
		return fmt.Errorf("run %s could not be paused; if a newer release made the backup, restore it with that", run.ID)
	}
	return err
}
