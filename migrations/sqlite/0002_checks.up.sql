-- The newest version of the schema that the node knows.
ALTER TABLE nodes ADD COLUMN schema_version INTEGER NOT NULL DEFAULT 1;

-- The CRC-32C of a value that is stored in its row. It is NULL for one that version 1 stored.
ALTER TABLE events ADD COLUMN checksum INTEGER;
ALTER TABLE twins ADD COLUMN checksum INTEGER;
ALTER TABLE inbox ADD COLUMN checksum INTEGER;
ALTER TABLE crons ADD COLUMN checksum INTEGER;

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
