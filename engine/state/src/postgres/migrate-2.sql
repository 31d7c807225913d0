-- From format 2 to format 3, which has the same rows. An entry of an index holds only about 2,700
-- bytes, so these indexes have the start of a name and a hash in place of the whole name. An at
-- sign stands for the prefix of a table without the schema.

DROP INDEX #objects_workspace_address_deposed_idx;
CREATE UNIQUE INDEX ON #objects
    (workspace, substr(address, 1, 400), deposed, hashtextextended(address, 0)) WHERE until IS NULL;

DROP INDEX #outputs_workspace_name_idx;
CREATE UNIQUE INDEX ON #outputs
    (workspace, substr(name, 1, 400), hashtextextended(name, 0)) WHERE until IS NULL;

ALTER TABLE #intents DROP CONSTRAINT @intents_pkey, REPLICA IDENTITY FULL;
CREATE UNIQUE INDEX ON #intents
    (workspace, substr(address, 1, 400), deposed, hashtextextended(address, 0));

UPDATE #file SET format = 3;
