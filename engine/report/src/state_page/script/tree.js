// The tree of roots and modules, which narrows the table to one of them.

import { byId, figure, html, leftToRight, span } from "./dom.js";
import { List } from "./list.js";
import { roots, trunk } from "./model.js";
import { choose, view } from "./view.js";

/** @typedef {import("./model.js").Branch} Branch */

/** With more roots than this, their modules would push them out of view. */
const MOST_OPEN_ROOTS = 8;
const INDENT = 14;

const treeElement = byId("tree");
const treeList = new List(treeElement, treeElement, drawBranch, (branch) => choose({ branch, only: undefined }));

/** @type {(branch: Branch) => Branch[]} */
const openBranches = (branch) => [
  branch,
  ...(branch.isOpen ? [...branch.children.values()].flatMap(openBranches) : []),
];

/** @param {Branch} branch */
function drawBranch(branch) {
  const level = branch.lineage.length;
  const isTop = branch === trunk || roots.some((root) => root.branch === branch);
  const twisty = span("twisty");
  const line = html(
    "div",
    {
      role: "treeitem",
      class: `${isTop ? "top" : ""} ${branch.count === 0 ? "none" : ""}`,
      style: `padding-left: ${(level - 1) * INDENT + 4}px`,
      title: branch.name,
      "aria-level": level,
      "aria-expanded": branch.children.size > 0 ? String(branch.isOpen) : undefined,
    },
    twisty,
    span(isTop ? "name path" : "name", leftToRight(branch.name)),
    span("count", figure(branch.count)),
  );
  twisty.addEventListener("click", (event) => {
    if (branch.children.size === 0) return;
    event.stopPropagation();
    toggle(branch);
  });
  return line;
}

/** @param {Branch} branch */
function toggle(branch) {
  branch.isOpen = !branch.isOpen;
  if (branch !== view.branch && branch.holds(view.branch)) choose({ branch });
  else treeList.show(openBranches(trunk), view.branch, true);
}

treeElement.addEventListener("keydown", (event) => {
  const { branch } = view;
  const [first] = branch.children.values();
  if (event.altKey) return;
  if (event.key === "ArrowRight" && first) {
    branch.isOpen ? choose({ branch: first }) : toggle(branch);
  } else if (event.key === "ArrowLeft") {
    branch.isOpen && first ? toggle(branch) : choose({ branch: branch.parent ?? branch });
  } else if (event.key === "Enter") {
    byId(view.tab === "roots" ? "pane" : "table").focus();
  }
});

trunk.isOpen = true;
if (roots.length <= MOST_OPEN_ROOTS) roots.forEach((root) => (root.branch.isOpen = true));

export function drawTree() {
  view.branch.parent?.lineage.forEach((branch) => (branch.isOpen = true));
  treeList.show(openBranches(trunk), view.branch);
}
