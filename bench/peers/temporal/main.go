// Command temporal holds the benchmark's workflows as written for Temporal: a worker, with an HTTP front that starts
// them. The benchmark starts it. It is a module of its own so that linting the other peers need not compile this SDK.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/satay-go/satay/bench/wire"
)

const (
	taskQueue    = "bench"
	activityName = "call"
	// pollers is for each kind of task. It is above the SDK's 2, so that tasks do not wait for a poll.
	pollers = 16
	// taskTimeout is so long that a backlog never makes Temporal repeat a task.
	taskTimeout = 2 * time.Minute
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "temporal:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if err := wire.RequireIsolation(); err != nil {
		return err
	}
	if len(args) != 2 {
		return errors.New("give TASK_URL and the HOST:PORT of Temporal's server")
	}
	quiet := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	server, err := client.DialContext(ctx, client.Options{HostPort: args[1], Logger: log.NewStructuredLogger(quiet)})
	if err != nil {
		return err
	}
	defer server.Close()

	w := worker.New(server, taskQueue, worker.Options{
		MaxConcurrentWorkflowTaskPollers: pollers, MaxConcurrentActivityTaskPollers: pollers,
	})
	w.RegisterActivityWithOptions(wire.Task(args[0]).Call, activity.RegisterOptions{Name: activityName})
	mux := http.NewServeMux()
	for name, definition := range map[string]any{"w3": w3, "fanout": fanOut} {
		w.RegisterWorkflowWithOptions(definition, workflow.RegisterOptions{Name: name})
		mux.Handle("POST /"+name, execute(server, name))
	}
	if err := w.Start(); err != nil {
		return err
	}
	defer w.Stop()
	return wire.Serve(ctx, mux)
}

// execute starts a workflow and waits for its result. An eager start hands the first task straight to this process's
// worker, which is Temporal's shortest path.
func execute(server client.Client, name string) http.Handler {
	options := client.StartWorkflowOptions{TaskQueue: taskQueue, EnableEagerStart: true, WorkflowTaskTimeout: taskTimeout}
	return wire.Handler(func(ctx context.Context, in wire.Value) (out wire.Value, err error) {
		started, err := server.ExecuteWorkflow(ctx, options, name, in)
		if err == nil {
			err = started.Get(ctx, &out)
		}
		return out, err
	})
}

// begin makes one call as one activity.
func begin(ctx workflow.Context, in wire.Value) wire.Pending {
	future := workflow.ExecuteActivity(workflow.WithStartToCloseTimeout(ctx, taskTimeout), activityName, in)
	return func() (out wire.Value, err error) {
		err = future.Get(ctx, &out)
		return out, err
	}
}

func w3(ctx workflow.Context, in wire.Value) (wire.Value, error) {
	return wire.W3(in, func(v wire.Value) (wire.Value, error) { return begin(ctx, v)() })
}

func fanOut(ctx workflow.Context, in wire.Value) (wire.Value, error) {
	return wire.FanOut(in, func(v wire.Value) wire.Pending { return begin(ctx, v) })
}
