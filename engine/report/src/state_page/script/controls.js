// The header and the toolbar: the search, the theme, the tabs and the filters.

import { button, byId, counted, figure, html, span } from "./dom.js";
import { Item, hasNamedRoots, roots, runs, showsSensitive } from "./model.js";
import { Search } from "./search.js";
import { ALL_ROWS, choose, isOfKind, shown, view } from "./view.js";

/** @typedef {import("./view.js").Tab} Tab */

/** @type {[Tab, string][]} */
const TABS = [
  ["objects", "Objects"],
  ["outputs", "Outputs"],
  ["runs", "Runs"],
  ["roots", "Roots"],
];
const KINDS = {
  "": "All kinds",
  managed: "Resources",
  data: "Data sources",
  tainted: "Tainted",
  incomplete: "Incomplete",
  deposed: "Deposed",
  removed: "Removed",
};

const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
const kindMenu = /** @type {HTMLSelectElement} */ (byId("kind"));

const tabButtons = TABS.filter(([tab]) => tab !== "roots" || hasNamedRoots).map(([tab, title]) => {
  const count = span("count");
  return { tab, count, element: button({ id: `tab-${tab}` }, () => choose({ tab }), `${title} `, count) };
});

/**
 * The kinds that a tab has any of.
 * @param {Tab} tab
 */
function kindOptions(tab) {
  return Object.entries(KINDS).flatMap(([value, title]) => {
    const count = ALL_ROWS[tab].filter((row) => row instanceof Item && isOfKind(row, value)).length;
    return value === "" || count > 0 ? [html("option", { value }, value ? `${title} (${figure(count)})` : title)] : [];
  });
}

function setUpTheme() {
  const toggle = byId("theme");
  toggle.ariaPressed = String(matchMedia("(prefers-color-scheme: dark)").matches);
  toggle.addEventListener("click", () => {
    const isDark = toggle.ariaPressed !== "true";
    toggle.ariaPressed = String(isDark);
    document.documentElement.style.colorScheme = isDark ? "dark" : "light";
  });
}

function setUpKeys() {
  searchBox.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== "ArrowDown") return;
    event.preventDefault();
    byId("table").focus();
  });
  document.addEventListener("keydown", (event) => {
    if (event.target === searchBox || event.ctrlKey || event.metaKey) return;
    if (event.key === "/") {
      event.preventDefault();
      searchBox.focus();
      searchBox.select();
    } else if (event.key === "Escape") {
      byId(view.tab === "roots" ? "tab-roots" : "table").focus();
    }
  });
}

export function setUpControls() {
  /** @param {"objects" | "outputs"} list */
  const total = (list) => roots.reduce((sum, root) => sum + root[list].length, 0);
  const totals = [
    counted(total("objects"), "object"),
    counted(total("outputs"), "output"),
    counted(runs.length, "run"),
  ];
  byId("title").textContent = document.title;
  byId("totals").textContent = totals.join(" · ");
  byId("secrets").hidden = !showsSensitive;
  byId("tabs").append(...tabButtons.map(({ element }) => element));
  byId("only").addEventListener("click", () => {
    choose({ only: undefined });
    byId("table").focus();
  });
  searchBox.addEventListener("input", () => {
    choose({ search: new Search(searchBox.value), tab: view.tab === "roots" ? "objects" : view.tab });
  });
  kindMenu.addEventListener("change", () => choose({ kind: kindMenu.value }));
  setUpTheme();
  setUpKeys();
}

export function drawControls() {
  for (const { tab, count, element } of tabButtons) {
    element.ariaPressed = String(tab === view.tab);
    count.textContent = figure(shown[tab].length);
  }
  if (searchBox.value !== view.search.query) searchBox.value = view.search.query;
  if (kindMenu.dataset.tab !== view.tab) kindMenu.replaceChildren(...kindOptions(view.tab));
  kindMenu.dataset.tab = view.tab;
  kindMenu.value = view.kind;
  kindMenu.hidden = kindMenu.length < 2;
  byId("only").hidden = !view.only;
  byId("only").textContent = `✕ ${view.only?.label ?? ""}`;
  byId("only").title = "Show all again";
}
