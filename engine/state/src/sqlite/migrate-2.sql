-- From format 2 to format 3. The caller fills `tallies`.

-- See `rows/tally.rs`.
CREATE TABLE tallies (
    workspace TEXT NOT NULL,
    part      TEXT NOT NULL,
    name      TEXT NOT NULL,
    total     INTEGER NOT NULL,
    PRIMARY KEY (workspace, part, name)
) STRICT, WITHOUT ROWID;

-- See `log.rs`. Each stamp has a table of its own, so that it has a page of its own.
CREATE TABLE stamp_a (stamp INTEGER NOT NULL) STRICT;
CREATE TABLE stamp_b (stamp INTEGER NOT NULL) STRICT;
ALTER TABLE file ADD COLUMN older_stamp INTEGER NOT NULL DEFAULT 0;
ALTER TABLE file ADD COLUMN newer_stamp INTEGER NOT NULL DEFAULT 0;
UPDATE file SET older_stamp = random(), newer_stamp = random();
INSERT INTO stamp_a SELECT older_stamp FROM file;
INSERT INTO stamp_b SELECT newer_stamp FROM file;

PRAGMA user_version = 3;
