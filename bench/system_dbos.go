package main

import "context"

// DBOS is a library, so the system is the program in peers/ that puts an HTTP front on it.
var (
	dbosSQLite = system{
		name: "DBOS, SQLite", key: "dbos-sqlite", peer: true,
		start: func(ctx context.Context, r *rig) (*service, error) {
			return plainService(r.startPeer(ctx, announced, r.peers, "dbos-sqlite", r.incrementURL()))
		},
	}
	dbosPostgres = system{
		name: "DBOS, PostgreSQL", key: "dbos-postgres", peer: true, available: postgresInstalled,
		start: withCluster(func(ctx context.Context, r *rig, databaseURL string) (*service, error) {
			return plainService(r.startPeer(ctx, announced, r.peers, "dbos-postgres", r.incrementURL(), databaseURL))
		}),
	}
)
