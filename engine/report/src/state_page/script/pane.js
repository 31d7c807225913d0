// The pane with all that is known of the selected object, output, run or root.

import { badge, button, byId, counted, figure, html, inBatches, span } from "./dom.js";
import { Item, Run, texts, verb } from "./model.js";
import { addressParts, attributeList, diffOf } from "./values.js";
import { choose, view } from "./view.js";

/** @typedef {import("./model.js").Root} Root */
/** @typedef {import("./model.js").ChangeData} ChangeData */
/** @typedef {import("./dom.js").Child} Child */

/** So many of an item's latest changes are open at first. */
const OPEN_CHANGES = 3;

/**
 * A section that the reader closes stays closed for the next selection.
 * @type {Set<string>}
 */
const closedSections = new Set();

/** @type {(row: { id: string }, ...children: Child[]) => HTMLElement} */
const linkTo = (row, ...children) => html("a", { href: `#${row.id}` }, ...children);

/** @type {(title: string, count: number, content: HTMLElement) => HTMLElement | false} */
function section(title, count, content) {
  const summary = html("summary", {}, `${title} `, span("count", figure(count)));
  const element = html(
    "details",
    { "data-section": title, open: closedSections.has(title) ? undefined : "" },
    summary,
    content,
  );
  element.addEventListener("toggle", () => (element.open ? closedSections.delete(title) : closedSections.add(title)));
  return count > 0 && element;
}

/**
 * @template T
 * @param {string} title
 * @param {T[]} entries
 * @param {(entry: T) => Child[]} draw
 */
const listSection = (title, entries, draw, batch = 12) =>
  section(
    title,
    entries.length,
    inBatches(html("ul", { class: "code" }), entries, (it) => [html("li", {}, ...draw(it))], batch),
  );

/**
 * Those with no value are left out.
 * @param {Record<string, Child>} entries
 */
const facts = (entries) =>
  html(
    "dl",
    {},
    ...Object.entries(entries).flatMap(([name, value]) => (value ? [html("dt", {}, name), html("dd", {}, value)] : [])),
  );

/** @param {Root} root */
const rootLink = (root) => root.name !== "" && linkTo(root, root.name);

/**
 * It names the item's root, unless that is `from`.
 * @type {(item: Item, from: Root) => Child[]}
 */
const itemLink = (item, from) => [
  item.root !== from && span("badge root", item.root.name),
  linkTo(item, item.module, html("wbr", {}), item.name),
];

/** @type {(item: Item, change: ChangeData, isOpen: boolean) => HTMLElement} */
function changeEntry(item, change, isOpen) {
  const run = item.root.runs.get(change.serial);
  const when = run && span("faint", ` ${run.time}${run.data.user && ` by ${run.data.user}`}`);
  const summary = html("summary", {}, badge(verb(change)), ` Serial ${change.serial}`, when);
  const source = run && html("p", {}, linkTo(run, run.command), span("faint", ` ${run.data.commit.slice(0, 10)}`));
  return html("details", { class: "entry", open: isOpen ? "" : undefined }, summary, source, diffOf(item, change));
}

/** @param {Item} item */
function itemPane(item) {
  const { kind, status, provider, attributes, changes } = item.data;
  // A creation only repeats attributes, so it is closed at first.
  /** @type {(change: ChangeData, at: number) => Node[]} */
  const entry = (change, at) => [changeEntry(item, change, at < OPEN_CHANGES && change.action !== "create")];
  return [
    html("h2", {}, ...addressParts(item)),
    facts({
      Kind: span("", badge(kind), " ", status !== "ready" && badge(status)),
      Root: rootLink(item.root),
      Provider: texts[provider],
    }),
    section(kind === "output" ? "Value" : "Attributes", attributes.length / 2, attributeList(item)),
    listSection("Reads", Item.readBy([item]), (other) => itemLink(other, item.root)),
    listSection("Read by", Item.readersOf([item]), (other) => itemLink(other, item.root)),
    section("History", changes.length, inBatches(html("div", {}), [...changes].reverse(), entry, 10)),
  ];
}

/** @param {Run} run */
function runPane(run) {
  const { serial, outcome, user, commit, job, requests, digest, is_pruned } = run.data;
  return [
    html("h2", {}, `Serial ${serial}`),
    facts({
      Outcome: badge(outcome),
      Root: rootLink(run.root),
      Command: span("code", run.command),
      "Time (UTC)": run.time,
      User: user,
      Commit: commit,
      "CI job": job,
      "Pull request": requests,
      Digest: digest,
      Changes: is_pruned && "Not known, since the history begins here",
    }),
    listSection("Changes", run.changes, ({ item, change }) => [badge(verb(change)), ...itemLink(item, run.root)], 50),
  ];
}

/** @param {Root} root */
function rootPane(root) {
  const browse = () => {
    choose({ tab: "objects", branch: root.branch });
    byId("table").focus();
  };
  const lastRun = [...root.runs.values()].at(-1);
  return [
    html("h2", {}, root.name),
    facts({
      Workspace: root.workspace,
      Serial: root.serial > 0 || lastRun ? String(root.serial) : "It has no state yet",
      "Last run": lastRun && linkTo(lastRun, lastRun.time),
      State: button({ class: "link" }, browse, counted(root.objects.length, "object")),
    }),
    listSection("Reads", root.reads, (other) => [rootLink(other)]),
    listSection("Read by", root.readers, (other) => [rootLink(other)]),
    listSection("Outputs", root.outputs, (item) => itemLink(item, root)),
  ];
}

export function drawPane() {
  const [pane, row] = [byId("pane"), view.selected];
  const parts = row instanceof Item ? itemPane(row) : row instanceof Run ? runPane(row) : row ? rootPane(row) : [];
  const hadFocus = pane.contains(document.activeElement);
  pane.replaceChildren(...parts.filter((part) => part !== false));
  pane.scrollTop = 0;
  if (hadFocus) pane.focus({ preventScroll: true });
}
