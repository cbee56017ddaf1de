-- refused_at and refusal are of the latest delivery that was not taken.
CREATE TABLE hooks (
    name       TEXT PRIMARY KEY,
    definition TEXT NOT NULL,
    refused_at INTEGER,
    refusal    TEXT
) STRICT;

-- An event that has a ttl goes only to a wait whose since is before its expires_at.
ALTER TABLE inbox ADD COLUMN expires_at INTEGER;
ALTER TABLE waits ADD COLUMN since INTEGER NOT NULL DEFAULT 0;
CREATE INDEX inbox_by_expiry ON inbox (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX runs_by_inbox ON runs (inbox_id) WHERE inbox_id IS NOT NULL;

INSERT INTO schema_steps (version, oldest_usable) VALUES (5, 5);
