// Makes the pages, in the working directory.

import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";

function esker(folder: string, ...words: string[]): void {
  const env = { HOME: resolve("."), USER: "ada" };
  execFileSync(process.env.ESKER ?? "esker", words, { cwd: folder, env, stdio: ["ignore", "ignore", "inherit"] });
}

/** Gives the page's path. */
export function report(folder: string, name: string, ...flags: string[]): string {
  const path = resolve(`${name}.html`);
  esker(folder, "state", "report", `-out=${path}`, ...flags);
  return path;
}

/** Applies the three roots, and then renames the topic, changes the password and removes the canary. */
export function applyRoots(): void {
  for (const root of ["network", "data", "app"]) esker(`roots/${root}`, "apply", "-auto-approve");
  esker("roots/data", "apply", "-auto-approve", "-var=topic=purchases", "-var=password=second-secret");
  esker("roots/app", "apply", "-auto-approve", "-var=has_canary=false");
}

const DISKS = 50;

/** Instances of a module, each with 50 disks and 50 servers that depend on all of those disks. */
export function pushLargeState(folder: string, objects: number): void {
  const resource = (cell: number, name: string, dependencies: string[]) => ({
    module: `module.cell[${cell}]`,
    mode: "managed",
    type: "terraform_data",
    name,
    provider: 'provider["terraform.io/builtin/terraform"]',
    instances: Array.from({ length: DISKS }, (_, index) => {
      const host = `${name}-${cell}-${index}`;
      const texts = {
        arn: `arn:example:compute:north-1:123456789012:${name}/${host}`,
        host: `${host}.internal`,
        address: `10.${cell}.${index}.${name.length}`,
        image: "images/base-2026-01",
        size: ["small", "medium", "large"][index % 3],
        team: `team-${cell % 20}`,
        zone: `north-1${"abc"[index % 3]}`,
      };
      const input = { value: texts, type: ["map", "string"] };
      const attributes = { id: crypto.randomUUID(), input, output: input, triggers_replace: null };
      return { index_key: index, schema_version: 0, attributes, dependencies };
    }),
  });
  const resources = Array.from({ length: objects / (2 * DISKS) }, (_, cell) => [
    resource(cell, "disk", []),
    resource(cell, "server", ["module.cell.terraform_data.disk"]),
  ]).flat();
  mkdirSync(folder);
  const state = { version: 4, terraform_version: "1.15.0", serial: 1, lineage: "large", outputs: {}, resources };
  writeFileSync(`${folder}/large.json`, JSON.stringify(state));
  esker(folder, "state", "push", "large.json");
}
