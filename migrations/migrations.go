// Package migrations embeds the schema, with a folder for each database.
//
// A migration is one transaction, only adds, and ends by recording itself in schema_steps. A released one is never
// edited.
package migrations

import "embed"

// Files holds the migrations under sqlite/ and postgres/, which have the same versions.
//
//go:embed sqlite/*.sql postgres/*.sql
var Files embed.FS
