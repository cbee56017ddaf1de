// Command peers holds the benchmark's workflows as written for DBOS and for Restate. The benchmark starts it.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/satay-go/satay/bench/wire"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "peers:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if err := wire.RequireIsolation(); err != nil {
		return err
	}
	switch {
	case len(args) == 2 && args[0] == "restate":
		return serveRestate(ctx, wire.Task(args[1]))
	case len(args) == 2 && args[0] == "dbos-sqlite":
		return serveDBOSOnSQLite(ctx, wire.Task(args[1]))
	case len(args) == 3 && args[0] == "dbos-postgres":
		return serveDBOSOnPostgres(ctx, wire.Task(args[1]), args[2])
	}
	return errors.New("give restate TASK_URL, dbos-sqlite TASK_URL or dbos-postgres TASK_URL DATABASE_URL")
}
