-- Times are microseconds since 1970. Users' values are raw JSON in BLOB columns.

CREATE TABLE schema_steps (
    version       INTEGER PRIMARY KEY,
    -- A binary must know at least this version to use the schema.
    oldest_usable INTEGER NOT NULL
) STRICT;

CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;

CREATE TABLE tasks (
    name       TEXT PRIMARY KEY,
    definition TEXT NOT NULL
) STRICT;

-- The workflows that can be started, each with its newest version.
CREATE TABLE workflows (
    name         TEXT PRIMARY KEY,
    code_version TEXT NOT NULL
) STRICT;

-- Every version ever put. Runs keep theirs after the workflow is deleted.
CREATE TABLE workflow_versions (
    name         TEXT NOT NULL,
    code_version TEXT NOT NULL,
    -- Orders the versions of one name. Putting an old source again moves it to the top.
    position     INTEGER NOT NULL,
    created_at   INTEGER NOT NULL,
    steps        TEXT,
    source       BLOB NOT NULL,
    PRIMARY KEY (name, code_version)
) STRICT;

-- One row for each started service. A row that outlives its process marks a crash.
CREATE TABLE nodes (
    node_id    TEXT PRIMARY KEY,
    expires_at INTEGER NOT NULL
) STRICT;

CREATE TABLE runs (
    position      INTEGER PRIMARY KEY,
    run_id        TEXT NOT NULL UNIQUE,
    workflow      TEXT NOT NULL,
    code_version  TEXT NOT NULL,
    engine        INTEGER NOT NULL,
    status        TEXT NOT NULL,
    -- Grows with every step, and guards the next one.
    version       INTEGER NOT NULL,
    last_seq      INTEGER NOT NULL,
    -- The node that has attempts in flight for the run.
    owner         TEXT,
    -- Crashes since the run's code last ran, and how many of them struck while only that code was on trial.
    crashes       INTEGER NOT NULL DEFAULT 0,
    strikes       INTEGER NOT NULL DEFAULT 0,
    created_at    INTEGER NOT NULL,
    finished_at   INTEGER,
    start_key     TEXT,
    fingerprint   TEXT,
    forked_from   TEXT,
    retried_as    TEXT,
    continued_as  TEXT,
    parent_run_id TEXT,
    -- Shared by runs that continue one another. For a child it is the id that its parent knows.
    chain         TEXT,
    error_type    TEXT,
    labels        TEXT,
    warnings      TEXT,
    error         TEXT
) STRICT;
CREATE UNIQUE INDEX runs_by_start_key ON runs (workflow, start_key) WHERE start_key IS NOT NULL;
CREATE INDEX runs_by_workflow ON runs (workflow, position);
-- With the workflow, a list of one workflow's runs in a status passes the others without reading their rows.
CREATE INDEX runs_by_status ON runs (status, position, workflow);
CREATE INDEX runs_by_error_type ON runs (error_type, position) WHERE error_type IS NOT NULL;
CREATE INDEX runs_by_finish ON runs (finished_at) WHERE finished_at IS NOT NULL;
-- Tells a list which stretches of positions hold a run that finished at a given time.
CREATE INDEX runs_by_stretch ON runs ((position / 1024), finished_at) WHERE finished_at IS NOT NULL;
CREATE INDEX runs_retried ON runs (position) WHERE retried_as IS NOT NULL;
CREATE INDEX runs_by_parent ON runs (parent_run_id) WHERE parent_run_id IS NOT NULL;
CREATE INDEX runs_by_chain ON runs (chain, position) WHERE chain IS NOT NULL;
CREATE INDEX runs_by_source ON runs (forked_from, position) WHERE forked_from IS NOT NULL;

CREATE TABLE labels (
    name     TEXT NOT NULL,
    value    TEXT NOT NULL,
    position INTEGER NOT NULL,
    PRIMARY KEY (name, value, position)
) STRICT, WITHOUT ROWID;

-- The journal. This table keeps its rowid: without one, each lookup would read whole rows, values and all.
CREATE TABLE events (
    run_id  TEXT NOT NULL,
    seq     INTEGER NOT NULL,
    type    TEXT NOT NULL,
    ts      INTEGER NOT NULL,
    payload BLOB NOT NULL,
    blob    TEXT,
    value   BLOB,
    PRIMARY KEY (run_id, seq)
) STRICT;

-- Large values, stored once under their SHA-256 and kept while any run refers to them.
CREATE TABLE blobs (
    hash TEXT PRIMARY KEY,
    data BLOB NOT NULL
) STRICT;
CREATE TABLE blob_refs (
    run_id TEXT NOT NULL,
    hash   TEXT NOT NULL,
    PRIMARY KEY (run_id, hash)
) STRICT, WITHOUT ROWID;
CREATE INDEX blob_refs_by_hash ON blob_refs (hash);

-- The scheduler table: a row for each unfinished call, timer and wait, and for each undelivered input.
CREATE TABLE work (
    run_id TEXT NOT NULL,
    item   TEXT NOT NULL,
    state  TEXT NOT NULL,
    task   TEXT NOT NULL,
    due_at INTEGER,
    data   TEXT,
    PRIMARY KEY (run_id, item)
) STRICT, WITHOUT ROWID;
CREATE INDEX work_by_queue ON work (state, task, due_at);

-- Open waits, oldest first, with a row for each event type that one accepts.
CREATE TABLE waits (
    position   INTEGER PRIMARY KEY,
    run_id     TEXT NOT NULL,
    item       TEXT NOT NULL,
    event_type TEXT NOT NULL,
    key        TEXT NOT NULL
) STRICT;
CREATE INDEX waits_by_event ON waits (event_type, key, position);
CREATE INDEX waits_by_run ON waits (run_id, event_type, key, position);

-- Events that no run has consumed yet. run_id is '' for one that any run may take.
CREATE TABLE inbox (
    position    INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id      TEXT NOT NULL,
    event_type  TEXT NOT NULL,
    key         TEXT NOT NULL,
    received_at INTEGER NOT NULL,
    payload     BLOB NOT NULL
) STRICT;
CREATE INDEX inbox_by_event ON inbox (run_id, event_type, key, position);
CREATE INDEX inbox_by_age ON inbox (run_id, received_at) WHERE run_id = '';

-- The idempotency keys of sent events. scope is the run or chain that was addressed, or ''.
CREATE TABLE receipts (
    scope       TEXT NOT NULL,
    key         TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    received_at INTEGER NOT NULL,
    PRIMARY KEY (scope, key)
) STRICT, WITHOUT ROWID;
CREATE INDEX receipts_by_age ON receipts (scope, received_at) WHERE scope = '';

-- What a fork remembers of its source's calls, so that the source can be deleted.
CREATE TABLE twins (
    run_id TEXT NOT NULL,
    number INTEGER NOT NULL,
    twin   BLOB NOT NULL,
    blob   TEXT,
    value  BLOB,
    PRIMARY KEY (run_id, number)
) STRICT;

CREATE TABLE crons (
    name        TEXT PRIMARY KEY,
    line        TEXT NOT NULL,
    timezone    TEXT NOT NULL,
    workflow    TEXT NOT NULL,
    overlap     TEXT NOT NULL,
    -- Changes with every write, and guards a claim.
    version     INTEGER NOT NULL,
    -- NULL while the cron is paused.
    next_at     INTEGER,
    -- The latest instant that a node has dealt with.
    claimed_at  INTEGER,
    last_run_id TEXT,
    input       BLOB NOT NULL
) STRICT;

INSERT INTO schema_steps (version, oldest_usable) VALUES (1, 1);
