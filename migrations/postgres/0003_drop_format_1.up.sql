-- The service has moved all that these held.
DROP TABLE events;
DROP TABLE blobs;
ALTER TABLE twins DROP COLUMN twin;
ALTER TABLE twins DROP COLUMN blob;
ALTER TABLE twins DROP COLUMN value;
ALTER TABLE inbox DROP COLUMN payload;
ALTER TABLE crons DROP COLUMN input;

INSERT INTO schema_steps (version, oldest_usable) VALUES (3, 3);
