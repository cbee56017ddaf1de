ALTER TABLE workflows ADD COLUMN settings TEXT;

ALTER TABLE runs ADD COLUMN lane TEXT COLLATE "C" NOT NULL DEFAULT '';
-- Whether other starts have joined the run, and whether a later one is replacing it.
ALTER TABLE runs ADD COLUMN shared BIGINT NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN replaced BIGINT NOT NULL DEFAULT 0;
CREATE INDEX runs_by_lane ON runs (lane, position) WHERE lane <> '';
-- The runs that hold their workflows' slots.
CREATE INDEX runs_begun ON runs (workflow, lane) WHERE finished_at IS NULL AND status <> 'queued';

-- Only calls and queued runs have a priority. place orders those that are due at the same time.
ALTER TABLE work ADD COLUMN lane TEXT COLLATE "C" NOT NULL DEFAULT '';
ALTER TABLE work ADD COLUMN priority BIGINT;
ALTER TABLE work ADD COLUMN place BIGINT NOT NULL DEFAULT 0;
-- Place 0 is for a call whose attempt was lost, which goes first.
UPDATE work SET priority = 3, place = 1 WHERE state IN ('due', 'in_flight', 'callback');
CREATE INDEX work_by_lane ON work (state, task, lane, priority, due_at, place) WHERE priority IS NOT NULL;

-- A row for each lane that has work queued or something to remember; see flow.State. state is that of its rows in work.
CREATE TABLE lanes (
    state     TEXT COLLATE "C" NOT NULL,
    name      TEXT COLLATE "C" NOT NULL,
    lane      TEXT COLLATE "C" NOT NULL,
    -- These two are NULL if nothing is queued.
    head_at   BIGINT,
    ready_at  BIGINT,
    priority  BIGINT NOT NULL,
    place     BIGINT NOT NULL,
    blocked   BIGINT NOT NULL,
    -- Set while its breaker is open.
    probe_at  BIGINT,
    -- From when the row may be deleted.
    forget_at BIGINT,
    memory    TEXT NOT NULL,
    PRIMARY KEY (state, name, lane)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);
CREATE INDEX lanes_in_order ON lanes (state, name, priority, ready_at, place) WHERE ready_at IS NOT NULL AND blocked = 0;
CREATE INDEX lanes_open ON lanes (state, name) WHERE probe_at IS NOT NULL;
CREATE INDEX lanes_idle ON lanes (forget_at) WHERE forget_at IS NOT NULL;
INSERT INTO lanes (state, name, lane, head_at, ready_at, priority, place, blocked, memory)
SELECT state, task, '', min(due_at), min(due_at), 3, 0, 0, '{}' FROM work WHERE state = 'due' GROUP BY state, task;

-- The keyed starts that made no run of their own. start_id is the id that their run would have had.
CREATE TABLE joined_starts (
    start_id    TEXT COLLATE "C" PRIMARY KEY,
    workflow    TEXT COLLATE "C" NOT NULL,
    start_key   TEXT COLLATE "C",
    fingerprint TEXT NOT NULL,
    run_id      TEXT COLLATE "C" NOT NULL
);
CREATE UNIQUE INDEX joined_starts_by_key ON joined_starts (workflow, start_key) WHERE start_key IS NOT NULL;
CREATE INDEX joined_starts_by_run ON joined_starts (run_id);

-- The parents that await a live run which they joined, and know as child_run_id.
CREATE TABLE joined_parents (
    run_id        TEXT COLLATE "C" NOT NULL,
    parent_run_id TEXT COLLATE "C" NOT NULL,
    identity      TEXT COLLATE "C" NOT NULL,
    child_run_id  TEXT COLLATE "C" NOT NULL
);
CREATE INDEX joined_parents_by_run ON joined_parents (run_id);

-- A message that came with a start which joined its run has that start, sealed, so that it can be made again.
ALTER TABLE inbox ADD COLUMN start_id TEXT COLLATE "C";
ALTER TABLE inbox ADD COLUMN start BYTEA;

INSERT INTO schema_steps (version, oldest_usable) VALUES (4, 4);
