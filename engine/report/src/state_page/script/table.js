// The table of objects, outputs or runs.

import { badge, button, byId, figure, html, leftToRight, span } from "./dom.js";
import { List } from "./list.js";
import { hasNamedRoots, roots, texts } from "./model.js";
import { addressParts, highlighted } from "./values.js";
import { choose, select, shown, view } from "./view.js";

/** @typedef {import("./model.js").Item} Item */
/** @typedef {import("./model.js").Run} Run */
/** @typedef {import("./model.js").Row} Row */

/**
 * @template R
 * @typedef {object} Column
 * @property {string} title
 * @property {string} width
 * @property {(row: R) => string | number} key What it is sorted by, and what it shows unless it has `draw`.
 * @property {(row: R) => import("./dom.js").Child[]} [draw]
 * @property {string} [style]
 */

/** More than fits in any cell. */
const LONGEST_CELL = 200;
/** In pixels. A narrower table leaves out the columns that the pane repeats. */
const NARROW_TABLE = 620;
const MINOR_COLUMNS = ["Type", "ID", "Changed", "User", "Outcome", "Changes"];

/** @param {string} value */
const withoutQuotes = (value) => (value.startsWith('"') ? value.slice(1, -1) : value);

/** @param {Item} item */
function outputText(item) {
  const parts = item.data.attributes.slice(0, 40).map((id) => texts[id]);
  if (parts[0] === "value") return parts[1];
  return parts
    .map((part, at) => (at % 2 ? ` = ${part}, ` : part.replace(/^value\.?/, "")))
    .join("")
    .slice(0, -2);
}

/** @type {(title: string, width: string, key: (item: Item) => string) => Column<Item>} */
const valueColumn = (title, width, key) => ({ title, width, key, style: "code faint" });

/** @type {Column<Item>} */
const MATCH_COLUMN = valueColumn("Match", "minmax(0, 4fr)", (item) => view.search.reason(item)?.join(" = ") ?? "");

const longestRootName = Math.max(...roots.map((root) => root.name.length));

/** @type {Column<Item | Run>} */
const rootColumn = {
  title: "Root",
  width: `min(20%, ${Math.max(longestRootName, 5) + 2}ch)`,
  style: "path",
  key: (row) => row.root.name,
  draw: (row) => [leftToRight(highlighted(row.root.name))],
};
const ROOT_COLUMN = hasNamedRoots ? [rootColumn] : [];

/** @type {Column<Item>} */
const ADDRESS_COLUMN = {
  title: "Address",
  width: "minmax(0, 6fr)",
  style: "code address",
  key: (item) => item.address,
  draw: (item) => [
    span(`dot ${item.tint}`),
    ...addressParts(item),
    item.data.status !== "ready" && badge(item.data.status),
  ],
};

/** @type {Column<Item>} */
const CHANGED_COLUMN = {
  title: "Changed",
  width: "6rem",
  style: "count",
  key: ({ lastRun }) => (lastRun ? `${lastRun.time} ${lastRun.data.serial}` : ""),
  draw: ({ lastRun }) => [lastRun?.time.split(" ")[0]],
};

/** @type {Record<import("./view.js").Tab, Column<any>[]>} */
const COLUMNS = {
  objects: /** @type {Column<Item>[]} */ ([
    ...ROOT_COLUMN,
    ADDRESS_COLUMN,
    valueColumn("Type", "minmax(0, 1.9fr)", (item) => texts[item.data.type]),
    valueColumn("ID", "minmax(0, 1.5fr)", (item) => withoutQuotes(item.attribute("id"))),
    CHANGED_COLUMN,
  ]),
  outputs: [
    ...ROOT_COLUMN,
    { ...ADDRESS_COLUMN, width: "minmax(0, 3fr)" },
    valueColumn("Value", "minmax(0, 5fr)", outputText),
    CHANGED_COLUMN,
  ],
  runs: /** @type {Column<Run>[]} */ ([
    ...ROOT_COLUMN,
    { title: "Serial", width: "4.2rem", key: (run) => run.data.serial },
    { title: "Time (UTC)", width: "9.5rem", style: "count", key: (run) => run.time },
    { title: "User", width: "minmax(0, 1.2fr)", key: (run) => run.data.user },
    { title: "Command", width: "minmax(0, 4fr)", style: "code", key: (run) => run.command },
    { title: "Outcome", width: "6rem", key: (run) => run.data.outcome, draw: (run) => [badge(run.data.outcome)] },
    {
      title: "Changes",
      width: "5.4rem",
      key: (run) => run.changes.length,
      draw: (run) => [run.data.is_pruned ? "unknown" : figure(run.changes.length)],
    },
  ]),
  roots: [],
};

/** While a search finds objects by their attributes, what it found takes the place of the type and the ID. */
function currentColumns() {
  const objects = /** @type {Item[]} */ (shown.objects);
  const hasMatches = view.tab === "objects" && view.search.terms.length > 0 && objects.some(MATCH_COLUMN.key);
  const columns = hasMatches ? [...ROOT_COLUMN, ADDRESS_COLUMN, MATCH_COLUMN, CHANGED_COLUMN] : COLUMNS[view.tab];
  const isNarrow = byId("toolbar").clientWidth < NARROW_TABLE;
  return columns.filter(({ title }) => !isNarrow || !MINOR_COLUMNS.includes(title));
}

let tableColumns = COLUMNS.objects;
const tableElement = byId("table");
const tableList = new List(tableElement, byId("rows"), drawRow, select);

/** @type {(row: Row, at: number) => HTMLElement} */
function drawRow(row, at) {
  const cells = tableColumns.map(({ key, draw, style }) => {
    const cell = html(
      "div",
      { role: "gridcell", class: style },
      ...(draw?.(row) ?? [highlighted(String(key(row)).slice(0, LONGEST_CELL))]),
    );
    cell.title = cell.textContent ?? "";
    return cell;
  });
  return html("div", { role: "row", "aria-rowindex": at + 2 }, ...cells);
}

/** @type {(column: Column<Row>, at: number) => HTMLElement} */
function drawHeading({ title, key }, at) {
  const order = view.order?.title === title ? view.order : undefined;
  const sort = () => {
    choose({ order: { title, key, isDescending: order?.isDescending === false }, selected: undefined });
    byId("columns").querySelectorAll("button")[at].focus();
  };
  const direction = order && (order.isDescending ? "descending" : "ascending");
  return html("div", { role: "columnheader", "aria-sort": direction }, button({}, sort, title));
}

tableElement.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target === tableElement) byId("pane").focus();
});

/** @param {boolean} choosesColumns */
export function drawTable(choosesColumns) {
  if (choosesColumns) tableColumns = currentColumns();
  const [columns, rows] = [tableColumns, shown[view.tab]];
  tableElement.hidden = view.tab === "roots";
  tableElement.style.setProperty("--columns", columns.map(({ width }) => width).join(" "));
  tableElement.ariaRowCount = String(rows.length + 1);
  const hadFocus = byId("columns").contains(document.activeElement);
  byId("columns").replaceChildren(...columns.map(drawHeading));
  if (hadFocus) tableElement.focus();
  byId("empty").hidden = rows.length > 0;
  byId("empty").textContent =
    view.search.terms.length > 0 ? `No ${view.tab} match the search.` : `There are no ${view.tab} here.`;
  tableList.show(rows, view.selected);
}
