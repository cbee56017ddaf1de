-- The newest version of the schema that the node knows. A node looks at the schema only when it starts, so the
-- constraint is what stops one of version 1 that was frozen or cut off from taking a new lease.
ALTER TABLE nodes ADD COLUMN schema_version BIGINT NOT NULL DEFAULT 1;
UPDATE nodes SET expires_at = 0;
ALTER TABLE nodes ADD CONSTRAINT this_node_must_be_upgraded CHECK (schema_version > 1 OR expires_at = 0);

-- The CRC-32C of a value that is stored in its row. It is NULL for one that version 1 stored.
ALTER TABLE events ADD COLUMN checksum BIGINT;
ALTER TABLE twins ADD COLUMN checksum BIGINT;
ALTER TABLE inbox ADD COLUMN checksum BIGINT;
ALTER TABLE crons ADD COLUMN checksum BIGINT;

-- The time on the zone's clocks that next_at stands for, written as one in UTC. It is NULL if version 1 set next_at.
ALTER TABLE crons ADD COLUMN next_wall BIGINT;

-- A run whose step met a fault is not offered until put_off_until, on the real clock. faults counts those in a row.
ALTER TABLE runs ADD COLUMN put_off_until BIGINT;
ALTER TABLE runs ADD COLUMN faults BIGINT;

-- Each workflow has its own queues of timers and of inputs, so those rows have its name for a task.
UPDATE work SET task = runs.workflow FROM runs WHERE runs.run_id = work.run_id AND work.state IN ('timer', 'input');
-- Tells which workflows have a timer in each period of ten seconds. A query that has the same "||" can use no other index.
CREATE INDEX work_by_period ON work ((due_at / 10000000), task) WHERE state || '' = 'timer' AND due_at IS NOT NULL;
-- work_by_queue lacks the key that SQLite's has, so each read of a queue would sort all the rows that are due together.
CREATE INDEX work_in_order ON work (state, task, due_at, run_id, item) WHERE state IN ('timer', 'input');

-- What the run's events have in inbox.run_id, if not its id. Only the last run of a chain has one.
ALTER TABLE runs ADD COLUMN inbox_id TEXT COLLATE "C";

-- Version 1 did not record its clock. A run that the manual clock, which starts at 2026-01-01, cannot have dated was
-- made on the real one.
INSERT INTO settings (name, value)
SELECT 'clock', 'real' WHERE EXISTS (
    SELECT 1 FROM runs WHERE created_at NOT BETWEEN 1767225600000000
        AND coalesce((SELECT CAST(value AS BIGINT) FROM settings WHERE name = 'manual_time'), 1767225600000000));

-- A binary of version 1 would consume the signals, and strip the fields, that it does not know.
INSERT INTO schema_steps (version, oldest_usable) VALUES (2, 2);
