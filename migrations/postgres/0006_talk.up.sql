-- state_seq is the run's last WorkflowStateSet. cancelling is set once a graceful cancel has begun.
ALTER TABLE runs ADD COLUMN state_seq BIGINT;
ALTER TABLE runs ADD COLUMN cancelling BIGINT;

-- A ticket is the name by which the sender of an event asks for its reply.
ALTER TABLE inbox ADD COLUMN ticket TEXT COLLATE "C";
ALTER TABLE receipts ADD COLUMN ticket TEXT COLLATE "C";
CREATE INDEX inbox_by_ticket ON inbox (ticket) WHERE ticket IS NOT NULL;

-- What became of an event that has a ticket, unless a plain wait took it. item is the wait of its handler, and seq that
-- run's EventHandled, or else one of the values in store/replies.go.
CREATE TABLE replies (
    ticket TEXT COLLATE "C" PRIMARY KEY,
    run_id TEXT COLLATE "C" NOT NULL,
    item   TEXT COLLATE "C" NOT NULL,
    seq    BIGINT NOT NULL
);
CREATE INDEX replies_by_run ON replies (run_id, item);

-- What the latest heartbeat of a call's open attempt carried, sealed.
ALTER TABLE work ADD COLUMN progress BYTEA;

INSERT INTO schema_steps (version, oldest_usable) VALUES (6, 6);
