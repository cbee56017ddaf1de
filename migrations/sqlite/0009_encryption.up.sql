-- The keys under which the store may hold values. '' says that it may hold some from before its first key.
CREATE TABLE encryption_keys (
    key_id   TEXT PRIMARY KEY,
    -- Set while "satay db reencrypt" replaces the key. A node that begins to write with it takes the mark off.
    retiring INTEGER NOT NULL DEFAULT 0
) STRICT;

-- The ids of the node's keys, with spaces between them, and of the one with which it writes.
ALTER TABLE nodes ADD COLUMN key_ids TEXT NOT NULL DEFAULT '';
ALTER TABLE nodes ADD COLUMN writing_key TEXT NOT NULL DEFAULT '';

-- Whether a replay paused the run, which the column pause does not show once it is encrypted.
ALTER TABLE runs ADD COLUMN diverged INTEGER;
UPDATE runs SET diverged = 1 WHERE pause IS NOT NULL AND pause LIKE '%"diverged":true%';

INSERT INTO schema_steps (version, oldest_usable) VALUES (9, 9);
