-- From format 3 to format 4. A list in `objects.dependencies` means what it did, and a string there
-- is now the id of a row here. See `rows/dependency_sets.rs`.

CREATE TABLE dependency_sets (
    workspace TEXT NOT NULL,
    id        TEXT NOT NULL,
    parts     TEXT NOT NULL,
    PRIMARY KEY (workspace, id)
) STRICT;

PRAGMA user_version = 4;
