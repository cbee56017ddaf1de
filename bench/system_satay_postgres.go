package main

import (
	"context"
	"errors"
)

var (
	satayPostgres      = onPostgres("Satay, PostgreSQL", "satay-postgres", 1)
	satayPostgresThree = onPostgres("Satay, PostgreSQL, 3 nodes", "satay-postgres-3", 3)
)

// onPostgres is some nodes on a fresh cluster.
func onPostgres(name, key string, nodes int) system {
	start := withCluster(func(ctx context.Context, r *rig, databaseURL string) (*service, error) {
		svc, err := startSatay(ctx, r, "--database-url", databaseURL)
		if err != nil {
			return nil, err
		}
		apis := []*client{svc.api}
		for range nodes - 1 {
			node, err := startProcess(ctx, r.scratch, r.server, svc.cmd.Args[1:]...)
			if err != nil {
				return nil, errors.Join(err, svc.stop())
			}
			svc.others, apis = append(svc.others, node), append(apis, newClient(node.url, svc.api.token))
		}
		svc.run = inTurn(apis...)
		return svc, nil
	})
	return system{name: name, key: key, available: postgresInstalled, start: start}
}

func postgresInstalled() error {
	_, err := findPostgres()
	return err
}

// withCluster makes a system's start of one that needs a database.
func withCluster(
	start func(ctx context.Context, r *rig, databaseURL string) (*service, error),
) func(context.Context, *rig) (*service, error) {
	return func(ctx context.Context, r *rig) (*service, error) {
		database, err := startCluster(ctx, r.dir)
		if err != nil {
			return nil, err
		}
		svc, err := start(ctx, r, database.url)
		if err != nil {
			return nil, errors.Join(err, database.stop())
		}
		svc.database = database
		return svc, nil
	}
}
