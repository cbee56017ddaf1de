package main

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	_ "github.com/dbos-inc/dbos-transact-golang/dbos/driver/sqlite"

	"github.com/satay-go/satay/bench/wire"
)

// These are what DBOS gives a sqlite: URL, but for synchronous. Its own NORMAL lets a power cut undo a commit.
const (
	sqliteDSN = "dbos.db?_txlock=immediate&_pragma=busy_timeout(5000)&_pragma=foreign_keys(ON)" +
		"&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"
	sqliteOpenConnections = 8
	sqliteIdleConnections = 4
)

const dbosShutdownTimeout = 10 * time.Second

func serveDBOSOnSQLite(ctx context.Context, task wire.Task) error {
	db, err := sql.Open("sqlite", sqliteDSN)
	if err != nil {
		return err
	}
	defer db.Close()
	db.SetMaxOpenConns(sqliteOpenConnections)
	db.SetMaxIdleConns(sqliteIdleConnections)
	return serveDBOS(ctx, task, dbos.Config{SQLiteSystemDB: db})
}

func serveDBOSOnPostgres(ctx context.Context, task wire.Task, databaseURL string) error {
	return serveDBOS(ctx, task, dbos.Config{DatabaseURL: databaseURL})
}

// serveDBOS runs each workflow directly, with no queue, which is DBOS's shortest path.
func serveDBOS(ctx context.Context, task wire.Task, config dbos.Config) error {
	config.AppName, config.Logger = "bench", slog.New(slog.NewTextHandler(os.Stderr, nil))
	engine, err := dbos.NewContext(context.WithoutCancel(ctx), config)
	if err != nil {
		return err
	}
	mux, workflows := http.NewServeMux(), dbosWorkflows{task}
	for path, workflow := range map[string]dbos.Workflow[wire.Value, wire.Value]{
		"/w3": workflows.w3, "/fanout": workflows.fanOut,
	} {
		dbos.RegisterWorkflow(engine, workflow)
		mux.Handle("POST "+path, wire.Handler(func(_ context.Context, in wire.Value) (wire.Value, error) {
			handle, err := dbos.RunWorkflow(engine, workflow, in)
			if err != nil {
				return wire.Value{}, err
			}
			return handle.GetResult()
		}))
	}
	if err := dbos.Launch(engine); err != nil {
		return err
	}
	return errors.Join(wire.Serve(ctx, mux), dbos.Shutdown(engine, dbosShutdownTimeout))
}

type dbosWorkflows struct{ task wire.Task }

func (w dbosWorkflows) step(in wire.Value) dbos.Step[wire.Value] {
	return func(ctx context.Context) (wire.Value, error) { return w.task.Call(ctx, in) }
}

func (w dbosWorkflows) w3(ctx dbos.Context, in wire.Value) (wire.Value, error) {
	return wire.W3(in, func(v wire.Value) (wire.Value, error) { return dbos.RunAsStep(ctx, w.step(v)) })
}

func (w dbosWorkflows) fanOut(ctx dbos.Context, in wire.Value) (wire.Value, error) {
	return wire.FanOut(in, func(v wire.Value) wire.Pending {
		outcomes, err := dbos.Go(ctx, w.step(v))
		return func() (wire.Value, error) {
			if err != nil {
				return wire.Value{}, err
			}
			outcome := <-outcomes
			return outcome.Result, outcome.Err
		}
	})
}
