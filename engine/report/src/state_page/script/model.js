// The page's data, which `data.rs` writes, with its positions turned into references.

import { byId } from "./dom.js";

/**
 * @typedef {{ serial: number, time: string, outcome: string, command: string, user: string, commit: string,
 *   job: string, requests: string, digest: string, is_pruned: boolean }} RunData
 * @typedef {{ name: string, workspace: string, serial: number, reads: number[], runs: RunData[] }} RootData
 * @typedef {{ serial: number, action: string, effect: string | null, lines: number[] | null }} ChangeData
 * @typedef {{ root: number, module: number[], resource: number, key: number, kind: "managed" | "data" | "output",
 *   type: number, provider: number, status: string, attributes: number[], reads: number[],
 *   changes: ChangeData[] }} ItemData
 * @typedef {{ texts: string[], roots: RootData[], items: ItemData[], groups: number[][], included: number[][],
 *   shows_sensitive: boolean }} Data
 */

/** @type {Data} */
const data = JSON.parse(byId("data").textContent ?? "");

export const texts = data.texts;
export const showsSensitive = data.shows_sensitive;

/** A place in the tree: everything, a root, a module call with keys, or an instance of a module. */
export class Branch {
  /** @type {Map<string, Branch>} */
  children = new Map();
  /** How many rows of the current view are within it. */
  count = 0;
  isOpen = false;

  /**
   * @param {string} name
   * @param {Branch} [parent]
   */
  constructor(name, parent) {
    this.name = name;
    this.parent = parent;
    /** @type {Branch[]} From the top of the tree down to this branch. */
    this.lineage = [...(parent?.lineage ?? []), this];
  }

  /** @param {string} name */
  child(name) {
    const child = this.children.get(name) ?? new Branch(name, this);
    this.children.set(name, child);
    return child;
  }

  /** @param {Branch} other */
  holds(other) {
    return other.lineage[this.lineage.length - 1] === this;
  }
}

export const hasNamedRoots = data.roots.some((root) => root.name !== "");
export const trunk = new Branch(hasNamedRoots ? "All roots" : "Root module");

export class Root {
  /** @type {Root[]} */
  reads = [];
  /** @type {Root[]} */
  readers = [];
  /** @type {Item[]} */
  objects = [];
  /** @type {Item[]} */
  outputs = [];

  /**
   * @param {RootData} own
   * @param {number} at
   */
  constructor(own, at) {
    this.id = `root-${at}`;
    this.name = own.name;
    this.workspace = own.workspace;
    this.serial = own.serial;
    this.branch = hasNamedRoots ? trunk.child(own.name) : trunk;
    /** @type {Map<number, Run>} By serial, oldest first. */
    this.runs = new Map(own.runs.map((run) => [run.serial, new Run(run, this)]));
  }
}

export class Run {
  /** @type {{ item: Item, change: ChangeData }[]} */
  changes = [];

  /**
   * @param {RunData} own
   * @param {Root} root
   */
  constructor(own, root) {
    this.id = `${root.id}-run-${own.serial}`;
    this.data = own;
    this.root = root;
    this.branch = root.branch;
    this.command = own.command ? `esker ${own.command}` : "(outside Esker)";
    this.time = own.time.replace("T", " ").replace("Z", "");
  }
}

export const roots = data.roots.map((root, at) => new Root(root, at));

/** An object or an output that the state has, or had. */
export class Item {
  /** @type {number[]} The groups that it is in. */
  groups = [];

  /**
   * @param {ItemData} own
   * @param {number} at
   */
  constructor(own, at) {
    this.id = `item-${at}`;
    this.data = own;
    this.root = roots[own.root];
    this.isRemoved = own.status === "removed";
    /** The class that gives it its colour. */
    this.tint = own.status === "ready" ? own.kind : own.status;
    /** The address of its module, with a dot after it. */
    this.module = own.module.map((step) => `${texts[step]}.`).join("");
    this.name = texts[own.resource] + texts[own.key];
    this.address = this.module + this.name;
    this.branch = own.module.reduce((branch, step) => moduleBranch(branch, texts[step]), this.root.branch);
    /** @type {Run | undefined} */
    this.lastRun = this.root.runs.get(own.changes.at(-1)?.serial ?? -1);
  }

  /**
   * The text of an attribute's value, or an empty one.
   * @param {string} path
   */
  attribute(path) {
    const { attributes } = this.data;
    for (let at = 0; at < attributes.length; at += 2) {
      if (texts[attributes[at]] === path) return texts[attributes[at + 1]];
    }
    return "";
  }

  /**
   * All that any of `some` reads.
   * @type {(some: Item[]) => Item[]}
   */
  static readBy(some) {
    return itemsIn(
      some.flatMap((item) => item.data.reads),
      data.included,
      data.groups,
    );
  }

  /**
   * All that reads any of `some`.
   * @type {(some: Item[]) => Item[]}
   */
  static readersOf(some) {
    return itemsIn(
      some.flatMap((item) => item.groups),
      includers,
      groupReaders,
    );
  }
}

/** @type {(parent: Branch, step: string) => Branch} */
function moduleBranch(parent, step) {
  const key = step.indexOf("[");
  return key < 0 ? parent.child(step) : parent.child(step.slice(0, key)).child(step.slice(key));
}

export const items = data.items.map((item, at) => new Item(item, at));

/**
 * The items that `lists` has for any of `groups`, or for a group to which `onward` leads from those.
 * @type {(groups: number[], onward: number[][], lists: number[][]) => Item[]}
 */
function itemsIn(groups, onward, lists) {
  const reached = new Set(groups);
  for (const group of reached) onward[group].forEach((next) => reached.add(next));
  const positions = new Set([...reached].flatMap((group) => lists[group]));
  return [...positions].sort((a, b) => a - b).map((at) => items[at]);
}

const groupReaders = data.groups.map(() => /** @type {number[]} */ ([]));
const includers = data.groups.map(() => /** @type {number[]} */ ([]));

data.included.forEach((inner, outer) => inner.forEach((group) => includers[group].push(outer)));
data.groups.forEach((members, group) => members.forEach((at) => items[at].groups.push(group)));
items.forEach((item, at) => {
  item.data.reads.forEach((group) => groupReaders[group].push(at));
  item.data.changes.forEach((change) => item.root.runs.get(change.serial)?.changes.push({ item, change }));
  if (!item.isRemoved) (item.data.kind === "output" ? item.root.outputs : item.root.objects).push(item);
});
roots.forEach((root, at) => {
  root.reads = data.roots[at].reads.map((other) => roots[other]);
  root.reads.forEach((other) => other.readers.push(root));
});

/** Latest first. */
export const runs = roots
  .flatMap((root) => [...root.runs.values()].reverse())
  .sort((a, b) => (hasNamedRoots ? b.time.localeCompare(a.time) : 0));

/** @typedef {Item | Run | Root} Row */

/**
 * What a link such as `#item-7` leads to.
 * @returns {Row | undefined}
 * @param {string} id
 */
export function rowWithId(id) {
  if (id.startsWith("item-")) return items[Number(id.slice("item-".length))];
  return [...roots, ...runs].find((row) => row.id === id);
}

/**
 * What a run did to an item, in one word.
 * @param {ChangeData} change
 */
export const verb = (change) => change.effect ?? change.action;
