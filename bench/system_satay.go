package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/satay-go/satay/bench/wire"
)

const w3Source = `export default async function (input, { tasks }) {
  const first = await tasks.increment(input);
  const second = await tasks.increment(first);
  return tasks.increment(second);
}
`

// sataySQLite is the service as it comes: a fresh SQLite store, every commit synced, a token on every request.
var sataySQLite = system{
	name: "Satay, SQLite", key: "satay-sqlite",
	start: func(ctx context.Context, r *rig) (*service, error) { return startSatay(ctx, r) },
}

func startSatay(ctx context.Context, r *rig, flags ...string) (*service, error) {
	args := slices.Concat([]string{"--addr", "127.0.0.1:0"}, r.satayFlags, flags)
	p, err := startProcess(ctx, r.scratch, r.server, args...)
	if err != nil {
		return nil, err
	}
	api, err := deployToSatay(ctx, p, r.incrementURL())
	if err != nil {
		return nil, errors.Join(err, p.stop())
	}
	return &service{process: p, api: api, run: inTurn(api)}, nil
}

// withFlags is a Satay system whose nodes are given some flags.
func withFlags(sys system, flags func(*rig) []string) system {
	start := sys.start
	sys.start = func(ctx context.Context, r *rig) (*service, error) {
		flagged := *r
		flagged.satayFlags = flags(r)
		return start(ctx, &flagged)
	}
	return sys
}

// inTurn spreads runs over nodes, as a load balancer would.
func inTurn(nodes ...*client) runFunc {
	return func(ctx context.Context, workflow string, in wire.Value) (wire.Value, error) {
		_, out, err := nodes[in.N%len(nodes)].execute(ctx, workflow, in)
		return out, err
	}
}

func deployToSatay(ctx context.Context, p *process, taskURL string) (*client, error) {
	token, err := os.ReadFile(filepath.Join(p.dir, ".satay", "token"))
	if err != nil {
		return nil, err
	}
	api := newClient(p.url, strings.TrimSpace(string(token)))
	return api, errors.Join(
		api.putTask(ctx, "increment", taskURL),
		api.putWorkflow(ctx, "w3", w3Source),
		api.putWorkflow(ctx, "fanout", mapSource(wire.FanOutWidth)),
	)
}
