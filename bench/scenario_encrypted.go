package main

import (
	"context"
	"encoding/base64"
)

var satayEncrypted = system{
	name: "with a key", key: sataySQLite.key,
	start: func(ctx context.Context, r *rig) (*service, error) {
		return startSatay(ctx, r, "--encryption-keys", base64.StdEncoding.EncodeToString(make([]byte, 32)))
	},
}

// w3Encrypted is W3 on SQLite with 64 clients, with and without an encryption key, in turn.
var w3Encrypted = scenario{
	name:    "W3-encrypted",
	systems: []system{sataySQLite, satayEncrypted},
	measure: measureLoad,
	rows: []row{
		{title: "64 clients: runs/s", figure: "rate", format: "%.0f"},
		{title: "64 clients: Satay's CPU, a run", figure: "satay", format: "%.2f ms"},
	},
	ratios: []ratio{{
		title: "runs/s with a key, over those without", figure: "rate", format: "%.2f",
		of: satayEncrypted, rivals: []system{sataySQLite}, target: atLeast(0.9),
	}},
}
