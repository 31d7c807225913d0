// What the two graphs hold: the roots, and the neighbourhood of the selected object or output.

import { byId, counted, figure } from "./dom.js";
import { boxesThatFit, columnsThatFit, drawGraph } from "./drawing.js";
import { Item, roots, texts } from "./model.js";
import { showOnly, view } from "./view.js";

/** @typedef {import("./model.js").Root} Root */
/** @typedef {import("./drawing.js").Box} Box */
/** @typedef {import("./drawing.js").Arrow} Arrow */
/** @typedef {Box & { items: Item[] }} ItemBox */

/** Each root stands to the right of all that it reads, and near them. */
function rootColumns() {
  /** @type {Map<Root, number>} */
  const depths = new Map();
  /** @type {(root: Root) => number} */
  const depthOf = (root) => {
    if (!depths.has(root)) {
      // This first entry ends the search on a cycle.
      depths.set(root, -1);
      depths.set(root, Math.max(-1, ...root.reads.map(depthOf)) + 1);
    }
    return depths.get(root) ?? 0;
  };
  /** @type {Root[][]} */
  const columns = [];
  roots.forEach((root) => (columns[depthOf(root)] ??= []).push(root));
  /** @type {Map<Root, number>} */
  const heights = new Map();
  /** @param {Root} root */
  const wish = ({ reads, readers }) =>
    reads.length > 0
      ? reads.reduce((sum, it) => sum + (heights.get(it) ?? 0), 0) / reads.length
      : Number(readers.length === 0);
  for (const column of columns) {
    column.sort((a, b) => wish(a) - wish(b)).forEach((root, at) => heights.set(root, at - column.length / 2));
  }
  return columns;
}

function drawRoots() {
  /** @type {(root: Root) => Box} */
  const boxOf = (root) => ({
    label: root.name,
    note: counted(root.objects.length, "object"),
    title: root.name,
    tint: "root",
    target: root.id,
    isCurrent: root === view.selected,
  });
  const boxes = new Map(roots.map((root) => [root, boxOf(root)]));
  /** @param {Root} root */
  const box = (root) => /** @type {Box} */ (boxes.get(root));
  const arrows = roots.flatMap((root) => root.reads.map((other) => ({ from: box(other), to: box(root) })));
  drawGraph(
    byId("roots"),
    rootColumns().map((column) => ({ boxes: column.map(box) })),
    arrows,
  );
  byId("roots").querySelector(".current")?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

/**
 * One box for instances of one resource.
 * @type {(items: Item[], centre: Item) => ItemBox}
 */
function itemBox(items, centre) {
  const [first] = items;
  const resource = texts[first.data.resource];
  const dot = resource.lastIndexOf(".");
  const root = first.root === centre.root ? "" : `${first.root.name}: `;
  const isOne = items.length === 1;
  const title = root + (isOne ? first.address : `${figure(items.length)} instances of ${resource}`);
  return {
    items,
    label: resource.slice(dot + 1) + (isOne ? texts[first.data.key] : ` × ${figure(items.length)}`),
    note: root + resource.slice(0, dot),
    title,
    tint: isOne ? first.tint : first.data.kind,
    target: isOne ? first.id : () => showOnly(title, items),
    isCurrent: first === centre,
  };
}

/**
 * At most `room` boxes, of which the last may stand for all that do not fit.
 * @type {(items: Item[], centre: Item, room: number) => ItemBox[]}
 */
function itemBoxes(items, centre, room) {
  /** @type {Map<string, Item[]>} */
  const blocks = new Map();
  for (const item of items) {
    const calls = item.data.module.map((step) => texts[step].split("[", 1)[0]);
    const block = `${item.root.id} ${calls} ${item.data.resource}`;
    if (!blocks.get(block)?.push(item)) blocks.set(block, [item]);
  }
  // What is in another root is the least expected, so it is the last to be left out.
  const sets = [...blocks.values()].sort(
    (a, b) => Number(a[0].root === centre.root) - Number(b[0].root === centre.root),
  );
  const rest = sets.length > room ? sets.splice(room - 1).flat() : [];
  const boxes = sets.map((set) => itemBox(set, centre));
  if (rest.length === 0) return boxes;
  const label = `${figure(rest.length)} more`;
  return [
    ...boxes,
    {
      items: rest,
      label,
      note: "and",
      title: label,
      tint: "",
      target: () => showOnly(`${label} near ${centre.name}`, rest),
    },
  ];
}

/** Grows one side of the neighbourhood, a column at a time. */
class Side {
  /** @type {ItemBox[][]} */
  columns = [];
  /** @type {Arrow[]} */
  arrows = [];

  /**
   * @param {ItemBox} centre
   * @param {boolean} isUpstream
   */
  constructor(centre, isUpstream) {
    this.centre = centre;
    this.isUpstream = isUpstream;
    this.seen = new Set(centre.items);
  }

  /**
   * Whether there was anything to add.
   * @param {number} room
   */
  grow(room) {
    const last = this.columns.at(-1) ?? [this.centre];
    // A remote state holds all the outputs that its root reads, so a way through it would mislead.
    /** @param {ItemBox} box */
    const followed = (box) =>
      box.items.filter((it) => box === this.centre || texts[it.data.type] !== "terraform_remote_state");
    const near = last.map(
      (box) => new Set(this.isUpstream ? Item.readBy(followed(box)) : Item.readersOf(followed(box))),
    );
    const fresh = [...new Set(near.flatMap((set) => [...set]))].filter((item) => !this.seen.has(item));
    fresh.forEach((item) => this.seen.add(item));
    const boxes = itemBoxes(fresh, this.centre.items[0], room);
    last.forEach((inner, at) => {
      for (const outer of boxes.filter((box) => box.items.some((item) => near[at].has(item)))) {
        const [from, to] = this.isUpstream ? [outer, inner] : [inner, outer];
        this.arrows.push({ from, to, isAcrossRoots: from.items[0].root !== to.items[0].root });
      }
    });
    if (boxes.length > 0) this.columns.push(boxes);
    return boxes.length > 0;
  }
}

/** @param {Item} item */
function drawNeighbourhood(item) {
  const canvas = byId("neighbourhood");
  const centre = itemBox([item], item);
  const [before, after] = [new Side(centre, true), new Side(centre, false)];
  const room = Math.max(2, boxesThatFit(canvas.offsetHeight - 1));
  // The sides take turns, and one that has ended leaves its room to the other.
  const turns = [before, after];
  for (let spare = Math.max(3, columnsThatFit(canvas.clientWidth)) - 1; spare > 0 && turns.length > 0; ) {
    const side = /** @type {Side} */ (turns.shift());
    if (!side.grow(room)) continue;
    turns.push(side);
    spare--;
  }
  /** @type {(side: Side, caption: string) => import("./drawing.js").BoxColumn[]} */
  const captioned = (side, caption) =>
    side.columns.map((boxes, at) => ({ boxes, caption: at === 0 ? caption : undefined }));
  const isAlone = before.columns.length + after.columns.length === 0;
  const middle = { boxes: [centre], caption: isAlone ? "No dependencies" : undefined };
  drawGraph(
    canvas,
    [...captioned(before, "Reads").reverse(), middle, ...captioned(after, "Read by")],
    [...before.arrows, ...after.arrows],
  );
}

export function drawGraphs() {
  const row = view.selected;
  byId("roots").hidden = view.tab !== "roots";
  byId("neighbourhood").hidden = !(row instanceof Item) || row.isRemoved;
  if (view.tab === "roots") drawRoots();
  else if (row instanceof Item && !row.isRemoved) drawNeighbourhood(row);
}
