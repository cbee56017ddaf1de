-- The newest version of the schema that the node knows.
ALTER TABLE nodes ADD COLUMN schema_version INTEGER NOT NULL DEFAULT 1;

-- The columns events, inline and data are sealed: see internal/values. The service moves the rows of format 1 into
-- them before the next migration drops the old tables and columns.

-- A row for each step. This table keeps its rowid, so that the steps of one commit are written to the same pages.
CREATE TABLE journal (
    run_id    TEXT NOT NULL,
    first_seq INTEGER NOT NULL,
    last_seq  INTEGER NOT NULL,
    events    BLOB NOT NULL,
    -- The events' small values.
    inline    BLOB,
    PRIMARY KEY (run_id, last_seq)
) STRICT;

-- Large values, stored once under their SHA-256 and kept while blob_refs or inbox names them.
CREATE TABLE blob_pieces (
    hash   TEXT NOT NULL,
    number INTEGER NOT NULL,
    data   BLOB NOT NULL,
    PRIMARY KEY (hash, number)
) STRICT;
-- Blobs that nothing may name any more, to be looked at from check_at on the real clock.
CREATE TABLE loose_blobs (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    hash     TEXT NOT NULL,
    check_at INTEGER NOT NULL
) STRICT;
CREATE INDEX loose_blobs_by_time ON loose_blobs (check_at);

ALTER TABLE twins ADD COLUMN data BLOB;
ALTER TABLE crons ADD COLUMN data BLOB;
ALTER TABLE inbox ADD COLUMN blob TEXT;
ALTER TABLE inbox ADD COLUMN data BLOB;
CREATE INDEX inbox_by_blob ON inbox (blob) WHERE blob IS NOT NULL;

-- How many requests the run has open. Most have no row in work, so this is how a dead owner's are found.
ALTER TABLE runs ADD COLUMN in_flight INTEGER NOT NULL DEFAULT 0;
UPDATE runs SET in_flight = (SELECT count(*) FROM work WHERE run_id = runs.run_id AND state = 'in_flight')
WHERE run_id IN (SELECT run_id FROM work WHERE state = 'in_flight');

-- The time on the zone's clocks that next_at stands for, written as one in UTC. It is NULL if version 1 set next_at.
ALTER TABLE crons ADD COLUMN next_wall INTEGER;

-- A run whose step met a fault is not offered until put_off_until, on the real clock. faults counts those in a row.
ALTER TABLE runs ADD COLUMN put_off_until INTEGER;
ALTER TABLE runs ADD COLUMN faults INTEGER;

-- Each workflow has its own queues of timers and of inputs, so those rows have its name for a task.
UPDATE work SET task = runs.workflow FROM runs WHERE runs.run_id = work.run_id AND work.state IN ('timer', 'input');
-- Tells which workflows have a timer in each period of ten seconds. A query that has the same "||" can use no other index.
CREATE INDEX work_by_period ON work ((due_at / 10000000), task) WHERE due_at IS NOT NULL AND state || '' = 'timer';

-- What the run's events have in inbox.run_id, if not its id. Only the last run of a chain has one.
ALTER TABLE runs ADD COLUMN inbox_id TEXT;

-- Version 1 did not record its clock. A run that the manual clock, which starts at 2026-01-01, cannot have dated was
-- made on the real one.
INSERT INTO settings (name, value)
SELECT 'clock', 'real' WHERE EXISTS (
    SELECT 1 FROM runs WHERE created_at NOT BETWEEN 1767225600000000
        AND coalesce((SELECT CAST(value AS INTEGER) FROM settings WHERE name = 'manual_time'), 1767225600000000));

-- A binary of version 1 would consume the signals, and strip the fields, that it does not know.
INSERT INTO schema_steps (version, oldest_usable) VALUES (2, 2);
