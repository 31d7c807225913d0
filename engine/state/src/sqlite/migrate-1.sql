-- From format 1 to format 2. `read-1.sql` shows a reader the same rows, and changes nothing.

ALTER TABLE file ADD COLUMN key_header BLOB;
ALTER TABLE runs ADD COLUMN user_name TEXT;
ALTER TABLE runs ADD COLUMN git_commit TEXT;
ALTER TABLE runs ADD COLUMN ci_job TEXT;
ALTER TABLE objects ADD COLUMN checksum INTEGER;
ALTER TABLE outputs ADD COLUMN checksum INTEGER;
-- These were never current.
DELETE FROM outputs WHERE since = until;

CREATE TABLE foreign_fields (
    id        INTEGER PRIMARY KEY,
    workspace TEXT NOT NULL,
    name      TEXT NOT NULL,
    since     INTEGER NOT NULL,
    until     INTEGER,
    codec     TEXT NOT NULL,
    payload   BLOB NOT NULL,
    checksum  INTEGER
) STRICT;
INSERT INTO foreign_fields (workspace, name, since, codec, payload)
    SELECT name, '', serial, 'json', CAST(foreign_fields AS BLOB)
    FROM workspaces WHERE foreign_fields != '';

ALTER TABLE workspaces DROP COLUMN foreign_fields;
ALTER TABLE workspaces ADD COLUMN pruned INTEGER NOT NULL DEFAULT 0;
ALTER TABLE workspaces ADD COLUMN writer TEXT NOT NULL DEFAULT '';

PRAGMA user_version = 2;
