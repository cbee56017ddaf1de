package main

import (
	"context"
	"log/slog"
	"net/http"
	"os"

	restate "github.com/restatedev/sdk-go"
	"github.com/restatedev/sdk-go/server"

	"github.com/satay-go/satay/bench/wire"
)

// serveRestate is the deployment that Restate's server calls. The workflows are handlers of a plain service, the
// lightest kind that is durable.
func serveRestate(ctx context.Context, task wire.Task) error {
	workflows := restateWorkflows{task}
	// At the default level the SDK logs every invocation, which the other systems do not pay for.
	quiet := slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})
	handler, err := server.NewRestate().WithLogger(quiet, true).Bind(restate.NewService("bench").
		Handler("w3", restate.NewServiceHandler(workflows.w3)).
		Handler("fanout", restate.NewServiceHandler(workflows.fanOut))).Handler()
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/", handler)
	return wire.Serve(ctx, mux)
}

type restateWorkflows struct{ task wire.Task }

func (w restateWorkflows) step(in wire.Value) func(restate.RunContext) (wire.Value, error) {
	return func(ctx restate.RunContext) (wire.Value, error) { return w.task.Call(ctx, in) }
}

func (w restateWorkflows) w3(ctx restate.Context, in wire.Value) (wire.Value, error) {
	return wire.W3(in, func(v wire.Value) (wire.Value, error) { return restate.Run(ctx, w.step(v)) })
}

func (w restateWorkflows) fanOut(ctx restate.Context, in wire.Value) (wire.Value, error) {
	return wire.FanOut(in, func(v wire.Value) wire.Pending {
		future := restate.RunAsync(ctx, w.step(v))
		return func() (wire.Value, error) { return future.Result() }
	})
}
