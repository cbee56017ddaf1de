package main

import (
	"context"
	"errors"
)

var (
	satayPostgres      = onPostgres("Satay, PostgreSQL", 1)
	satayPostgresThree = onPostgres("Satay, PostgreSQL, 3 nodes", 3)
)

// onPostgres is some nodes on a fresh cluster. Runs go to the nodes in turn, as from a load balancer.
func onPostgres(name string, nodes int) system {
	installed := func() error {
		_, err := findPostgres()
		return err
	}
	return system{name: name, available: installed, start: func(ctx context.Context, r *rig) (*service, error) {
		database, err := startCluster(ctx, r.dir)
		if err != nil {
			return nil, err
		}
		svc, err := startSatay(ctx, r, "--database-url", database.url)
		if err != nil {
			return nil, errors.Join(err, database.stop())
		}
		svc.database = database
		apis := []*client{svc.api}
		for range nodes - 1 {
			peer, err := startProcess(ctx, r.scratch, r.server, svc.cmd.Args[1:]...)
			if err != nil {
				return nil, errors.Join(err, svc.stop())
			}
			svc.peers, apis = append(svc.peers, peer), append(apis, newClient(peer.url, svc.api.token))
		}
		svc.w3 = func(ctx context.Context, in counter) (counter, error) {
			_, out, err := apis[in.N%nodes].execute(ctx, "w3", in)
			return out, err
		}
		return svc, nil
	}}
}
