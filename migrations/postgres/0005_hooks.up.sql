-- refused_at and refusal are of the latest delivery that was not taken.
CREATE TABLE hooks (
    name       TEXT COLLATE "C" PRIMARY KEY,
    definition TEXT NOT NULL,
    refused_at BIGINT,
    refusal    TEXT
);

INSERT INTO schema_steps (version, oldest_usable) VALUES (5, 5);
