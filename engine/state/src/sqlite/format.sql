-- The tables of format 2, to which the migrations add those of later formats. A change to them, or to
-- what their rows mean, needs a new format version, a migration, and a fixture of the old format.

-- One row. While a writer is at work, `open` is 1 in the main file and 0 in the write-ahead log.
-- `key_header` is the salt and the proof of the key, if payloads are encrypted.
CREATE TABLE file (open INTEGER NOT NULL, key_header BLOB) STRICT;
INSERT INTO file VALUES (0, NULL);

-- `pruned` is the oldest serial that was kept, or 0. `writer` tells which run committed last.
CREATE TABLE workspaces (
    name     TEXT PRIMARY KEY,
    lineage  TEXT NOT NULL,
    serial   INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    pruned   INTEGER NOT NULL DEFAULT 0,
    writer   TEXT NOT NULL DEFAULT ''
) STRICT, WITHOUT ROWID;

-- Times are Unix seconds. A run that was killed has no end and no outcome.
CREATE TABLE runs (
    workspace  TEXT NOT NULL,
    serial     INTEGER NOT NULL,
    lineage    TEXT NOT NULL,
    command    TEXT NOT NULL,
    started    INTEGER NOT NULL,
    ended      INTEGER,
    outcome    TEXT,
    user_name  TEXT,
    git_commit TEXT,
    ci_job     TEXT,
    PRIMARY KEY (workspace, serial)
) STRICT, WITHOUT ROWID;

CREATE TABLE types (id INTEGER PRIMARY KEY, json TEXT NOT NULL) STRICT;

-- One row for each version of an object, current from serial `since` up to but not at `until`.
CREATE TABLE objects (
    id                    INTEGER PRIMARY KEY,
    workspace             TEXT NOT NULL,
    address               TEXT NOT NULL,
    deposed               TEXT NOT NULL,
    since                 INTEGER NOT NULL,
    until                 INTEGER,
    provider              TEXT NOT NULL,
    status                TEXT NOT NULL,
    dependencies          TEXT NOT NULL,
    create_before_destroy INTEGER NOT NULL,
    prevent_destroy       INTEGER NOT NULL DEFAULT 0,
    type                  INTEGER REFERENCES types,
    codec                 TEXT NOT NULL,
    payload               BLOB NOT NULL,
    checksum              INTEGER
) STRICT;
CREATE UNIQUE INDEX current_objects ON objects (workspace, address, deposed) WHERE until IS NULL;

CREATE TABLE outputs (
    id        INTEGER PRIMARY KEY,
    workspace TEXT NOT NULL,
    name      TEXT NOT NULL,
    since     INTEGER NOT NULL,
    until     INTEGER,
    codec     TEXT NOT NULL,
    payload   BLOB NOT NULL,
    checksum  INTEGER
) STRICT;
CREATE UNIQUE INDEX current_outputs ON outputs (workspace, name) WHERE until IS NULL;

-- The fields of a pushed state file that have no other place, as one object with an empty name.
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

-- Provider calls that have begun, and whose result is not recorded.
CREATE TABLE intents (
    workspace TEXT NOT NULL,
    address   TEXT NOT NULL,
    deposed   TEXT NOT NULL,
    serial    INTEGER NOT NULL,
    operation TEXT NOT NULL,
    PRIMARY KEY (workspace, address, deposed)
) STRICT, WITHOUT ROWID;
