// Package migrations embeds the schema, with a folder for each database.
//
// A migration is one transaction, only adds, and ends by recording itself in schema_steps. A released one is never
// edited.
//
// schema_steps tells the next start whether an interrupted migration happened. It also names the oldest version that
// can still use the schema, and an older binary refuses to start. A test holds the two databases to the same tables and
// columns. "satay db copy" reads those from the schemas, so a new one needs no change there.
package migrations

import "embed"

// Files holds the migrations under sqlite/ and postgres/, which have the same versions.
//
//go:embed sqlite/*.sql postgres/*.sql
var Files embed.FS
