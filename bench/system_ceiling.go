package main

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"github.com/satay-go/satay/bench/wire"
)

// ceiling makes a run's calls with the standard library, and stores nothing.
var ceiling = system{name: "ceiling", key: "ceiling", start: func(ctx context.Context, r *rig) (*service, error) {
	return plainService(r.startRole(ctx, "ceiling", r.incrementURL()))
}}

// plainService is a process that serves each workflow at its name.
func plainService(p *process, err error) (*service, error) {
	if err != nil {
		return nil, err
	}
	api := newClient(p.url, "")
	return &service{process: p, api: api, run: api.runner("/")}, nil
}

func serveCeiling(ctx context.Context, args []string) error {
	if len(args) != 1 {
		return errors.New("the ceiling takes the task's URL")
	}
	task := wire.Task(args[0])
	mux := http.NewServeMux()
	mux.Handle("POST /w3", wire.Handler(func(ctx context.Context, in wire.Value) (wire.Value, error) {
		return wire.W3(in, func(v wire.Value) (wire.Value, error) { return task.Call(ctx, v) })
	}))
	mux.Handle("POST /fanout", wire.Handler(func(ctx context.Context, in wire.Value) (wire.Value, error) {
		return wire.FanOut(in, func(v wire.Value) wire.Pending {
			outcome := sync.OnceValues(func() (wire.Value, error) { return task.Call(ctx, v) })
			go func() { _, _ = outcome() }() // FanOut reads it.
			return outcome
		})
	}))
	return wire.Serve(ctx, mux)
}
