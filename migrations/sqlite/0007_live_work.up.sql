-- project names the project that has deployed a definition, if one has.
ALTER TABLE tasks ADD COLUMN project TEXT;
ALTER TABLE workflows ADD COLUMN project TEXT;
ALTER TABLE crons ADD COLUMN project TEXT;
ALTER TABLE hooks ADD COLUMN project TEXT;

INSERT INTO schema_steps (version, oldest_usable) VALUES (7, 7);
