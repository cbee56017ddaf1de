-- refused_at and refusal are of the latest delivery that was not taken.
CREATE TABLE hooks (
    name       TEXT PRIMARY KEY,
    definition TEXT NOT NULL,
    refused_at INTEGER,
    refusal    TEXT
) STRICT;

INSERT INTO schema_steps (version, oldest_usable) VALUES (5, 5);
