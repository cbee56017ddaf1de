-- Sums of the runs that ended from starts_at and before ends_at. A row is used only while those runs have its
-- fingerprint, so any row may be deleted, and nothing that ends or deletes a run has to know of this table.
CREATE TABLE tallies (
    starts_at   BIGINT PRIMARY KEY,
    ends_at     BIGINT NOT NULL,
    fingerprint TEXT NOT NULL,
    sums        BYTEA NOT NULL
);

-- A failed run can be retried at any later time, so tallies leave that out. A query that has the same "+ 0" and "||"
-- can use no other index.
CREATE INDEX runs_failed_and_retried ON runs ((finished_at + 0), workflow, error_type)
    WHERE retried_as IS NOT NULL AND status || '' = 'failed';

INSERT INTO schema_steps (version, oldest_usable) VALUES (8, 8);
