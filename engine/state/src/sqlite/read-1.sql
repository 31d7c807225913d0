-- Format 1 as a reader of format 2 expects it. A temporary view hides the table of the same name.

CREATE TEMP VIEW file AS SELECT *, NULL AS key_header FROM main.file;
CREATE TEMP VIEW workspaces AS SELECT *, 0 AS pruned, '' AS writer FROM main.workspaces;
CREATE TEMP VIEW runs AS
    SELECT *, NULL AS user_name, NULL AS git_commit, NULL AS ci_job FROM main.runs;
CREATE TEMP VIEW objects AS SELECT *, NULL AS checksum FROM main.objects;
CREATE TEMP VIEW outputs AS SELECT *, NULL AS checksum FROM main.outputs WHERE since IS NOT until;
CREATE TEMP VIEW foreign_fields AS
    SELECT name AS workspace, '' AS name, serial AS since, NULL AS until, 'json' AS codec,
        CAST(foreign_fields AS BLOB) AS payload, NULL AS checksum
    FROM main.workspaces WHERE foreign_fields != '';
