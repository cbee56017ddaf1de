-- project names the project that has deployed a definition, if one has.
ALTER TABLE tasks ADD COLUMN project TEXT;
ALTER TABLE workflows ADD COLUMN project TEXT;
ALTER TABLE crons ADD COLUMN project TEXT;
ALTER TABLE hooks ADD COLUMN project TEXT;

-- Why and since when the run is paused, or NULL. Its status stays what it was.
ALTER TABLE runs ADD COLUMN pause TEXT;
CREATE INDEX runs_paused ON runs (position, workflow) WHERE pause IS NOT NULL;

-- An event for any run finds its waiter without passing the waits of paused runs.
ALTER TABLE waits ADD COLUMN paused BIGINT NOT NULL DEFAULT 0;
DROP INDEX waits_by_event;
CREATE INDEX waits_by_event ON waits (event_type, key, paused, position);

INSERT INTO schema_steps (version, oldest_usable) VALUES (7, 7);
