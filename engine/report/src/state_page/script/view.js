// What the reader has chosen to see, and the rows that follow from that.

import { Item, Run, items, roots, runs, trunk } from "./model.js";
import { Search } from "./search.js";

/** @typedef {import("./model.js").Row} Row */
/** @typedef {import("./model.js").Branch} Branch */
/** @typedef {"objects" | "outputs" | "runs" | "roots"} Tab */
/** @typedef {{ title: string, key: (row: any) => string | number, isDescending: boolean }} Order */

/**
 * @typedef {object} Choices
 * @property {Tab} tab
 * @property {Branch} branch
 * @property {Search} search
 * @property {string} kind A mode or a status, or empty for all that the state has now.
 * @property {{ label: string, rows: Set<Row> } | undefined} only A set of items that was picked in the graph.
 * @property {Order | undefined} order
 * @property {Row | undefined} selected
 */

/** @type {Record<Tab, Row[]>} */
export const ALL_ROWS = {
  objects: items.filter((item) => item.data.kind !== "output"),
  outputs: items.filter((item) => item.data.kind === "output"),
  runs,
  roots,
};

/** @type {Choices} */
export const view = {
  tab: "objects",
  branch: trunk,
  search: new Search(""),
  kind: "",
  only: undefined,
  order: undefined,
  selected: undefined,
};

/** The rows of each tab that pass all filters. Those of the current tab are sorted. */
export const shown = { ...ALL_ROWS };

/** @type {((haveRowsChanged: boolean) => void)[]} */
const listeners = [];

/** @param {(haveRowsChanged: boolean) => void} listener */
export const onChange = (listener) => listeners.push(listener);

/** @type {(item: Item, kind: string) => boolean} */
export const isOfKind = ({ data, isRemoved }, kind) =>
  data.status === kind || (!isRemoved && (kind === "" || data.kind === kind));

/** @type {(row: Row, tab: Tab) => boolean} */
function passes(row, tab) {
  const isCurrent = tab === view.tab;
  if (row instanceof Item && !isOfKind(row, isCurrent ? view.kind : "")) return false;
  return (!isCurrent || !view.only || view.only.rows.has(row)) && view.search.matches(row);
}

/** @param {Branch} branch */
function resetCounts(branch) {
  branch.count = 0;
  branch.children.forEach(resetCounts);
}

/** @type {(row: Row, tab: Tab) => boolean} */
function isInBranch(row, tab) {
  if (tab === "roots" || view.branch.holds(row.branch)) return true;
  return row instanceof Run && row.changes.some(({ item }) => view.branch.holds(item.branch));
}

/**
 * A run counts for each module that it changed.
 * @param {Row} row
 */
function branchesOf(row) {
  if (!(row instanceof Run)) return row.branch.lineage;
  return new Set([row, ...row.changes.map(({ item }) => item)].flatMap((it) => it.branch.lineage));
}

function filter() {
  resetCounts(trunk);
  // The graph of roots has no rows to count, so the tree goes on counting objects.
  const countedTab = view.tab === "roots" ? "objects" : view.tab;
  for (const tab of /** @type {Tab[]} */ (Object.keys(ALL_ROWS))) {
    const found = tab === "roots" ? roots : ALL_ROWS[tab].filter((row) => passes(row, tab));
    if (tab === countedTab) found.forEach((row) => branchesOf(row).forEach((branch) => branch.count++));
    shown[tab] = found.filter((row) => isInBranch(row, tab));
  }
}

/**
 * Text is sorted with its numbers by value, so that `web[2]` comes before `web[10]`.
 * @param {string | number} key
 */
const sortable = (key) =>
  typeof key === "number" ? key : key.toLowerCase().replace(/\d+/g, (it) => it.padStart(16, "0"));

/** @type {(rows: Row[], order: Order) => Row[]} */
function sorted(rows, { key, isDescending }) {
  const sign = isDescending ? -1 : 1;
  const keyed = rows.map((row) => ({ row, key: sortable(key(row)) }));
  return keyed.sort((a, b) => (a.key < b.key ? -sign : a.key > b.key ? sign : 0)).map(({ row }) => row);
}

/**
 * Changes which rows are shown. The selection stays if it can.
 * @param {Partial<Choices>} choices
 */
export function choose(choices) {
  if (choices.tab && choices.tab !== view.tab) Object.assign(view, { kind: "", only: undefined, order: undefined });
  Object.assign(view, choices);
  filter();
  if (view.order) shown[view.tab] = sorted(shown[view.tab], view.order);
  if (view.tab === "roots" && !choices.selected) view.selected = roots.find((root) => root.branch.holds(view.branch));
  const rows = shown[view.tab];
  if (!view.selected || !rows.includes(view.selected)) view.selected = rows[0];
  listeners.forEach((listener) => listener(true));
}

/**
 * Selects a row that is shown.
 * @param {Row} row
 */
export function select(row) {
  view.selected = row;
  listeners.forEach((listener) => listener(false));
}

/** @type {(row: Row) => Tab} */
function tabOf(row) {
  if (row instanceof Item) return row.data.kind === "output" ? "outputs" : "objects";
  return row instanceof Run ? "runs" : "roots";
}

/**
 * Selects any row, and lifts the filters that hide it.
 * @param {Row} row
 */
export function reveal(row) {
  const tab = tabOf(row);
  if (tab === view.tab && shown[tab].includes(row)) return select(row);
  choose({
    tab,
    selected: row,
    only: undefined,
    kind: row instanceof Item && row.isRemoved ? "removed" : "",
    branch: isInBranch(row, tab) ? view.branch : trunk,
    search: view.search.matches(row) ? view.search : new Search(""),
  });
}

/**
 * Shows just these rows in the table.
 * @type {(label: string, rows: Row[]) => void}
 */
export function showOnly(label, rows) {
  const only = { label, rows: new Set(rows) };
  choose({ tab: tabOf(rows[0]), only, kind: "", branch: trunk, search: new Search(""), selected: rows[0] });
}
