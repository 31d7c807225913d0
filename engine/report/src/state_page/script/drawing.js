// Draws boxes in columns from left to right, with arrows between them.

import { svg } from "./dom.js";

/**
 * @typedef {object} Box
 * @property {string} label
 * @property {string} note The smaller line above the label.
 * @property {string} title All of its name, for a tooltip and for screen readers.
 * @property {string} tint
 * @property {string | (() => void)} target The id of a row, or what a click does.
 * @property {boolean} [isCurrent]
 *
 * @typedef {{ caption?: string, boxes: Box[] }} BoxColumn
 * @typedef {{ from: Box, to: Box, isAcrossRoots?: boolean }} Arrow
 */

/** In pixels. The letters are those of the fixed-width fonts of labels and notes. */
const [BOX_HEIGHT, BOX_PITCH, COLUMN_GAP, MARGIN, CAPTION_HEIGHT, INSET] = [38, 48, 40, 14, 22, 11];
const [LABEL_LETTER, NOTE_LETTER] = [7.25, 6.35];
const [NARROWEST_BOX, WIDEST_GAP] = [170, 120];

/** @param {number} width */
export const columnsThatFit = (width) => Math.floor((width - 2 * MARGIN + COLUMN_GAP) / (NARROWEST_BOX + COLUMN_GAP));

/** @param {number} height */
export const boxesThatFit = (height) =>
  Math.floor((height - 2 * MARGIN - CAPTION_HEIGHT + BOX_PITCH - BOX_HEIGHT) / BOX_PITCH);

/**
 * Names differ most at their ends, so the middle goes.
 * @type {(text: string, room: number) => string}
 */
function shortened(text, room) {
  const [letters, most] = [[...text], Math.floor(room)];
  const start = Math.floor(most * 0.4);
  return letters.length <= most
    ? text
    : `${letters.slice(0, start).join("")}…${letters.slice(start + 1 - most).join("")}`;
}

/** @type {(box: Box, x: number, y: number, width: number) => SVGElement} */
function drawBox({ label, note, title, tint, target, isCurrent }, x, y, width) {
  const room = width - INSET - 6;
  const element = svg(
    "a",
    {
      class: `node ${tint} ${isCurrent ? "current" : ""}`,
      href: typeof target === "string" ? `#${target}` : "#",
      transform: `translate(${x} ${y})`,
      "aria-current": isCurrent ? "true" : undefined,
    },
    svg("title", {}, title),
    svg("rect", { class: "box", width, height: BOX_HEIGHT, rx: 6 }),
    svg("rect", { class: "stripe", x: 3, y: 6, width: 3, height: BOX_HEIGHT - 12, rx: 1.5 }),
    svg("text", { class: "note", x: INSET, y: 15 }, shortened(note, room / NOTE_LETTER)),
    svg("text", { x: INSET, y: 30 }, shortened(label, room / LABEL_LETTER)),
  );
  if (typeof target !== "string") {
    element.addEventListener("click", (event) => {
      event.preventDefault();
      target();
    });
  }
  return element;
}

/**
 * @typedef {{ x: number, y: number, column: number }} Corner
 * @type {(from: Corner, to: Corner, boxWidth: number, gap: number, tops: number[]) => string}
 */
function route(from, to, boxWidth, gap, tops) {
  let [x, y] = [from.x + boxWidth, from.y + BOX_HEIGHT / 2];
  let path = `M${x},${y}`;
  /** @type {(toX: number, toY: number) => void} */
  const curveTo = (toX, toY) => {
    path += `C${x + gap / 2},${y} ${toX - gap / 2},${toY} ${toX},${toY}`;
    [x, y] = [toX, toY];
  };
  // An arrow that skips a column passes between two of its boxes.
  for (let column = from.column + 1; column < to.column; column++) {
    const firstLane = tops[column] - (BOX_PITCH - BOX_HEIGHT) / 2;
    const wish = y + (to.y + BOX_HEIGHT / 2 - y) / (to.column - column + 1);
    curveTo(x + gap, firstLane + Math.round((wish - firstLane) / BOX_PITCH) * BOX_PITCH);
    x += boxWidth;
    path += `H${x}`;
  }
  curveTo(to.x, to.y + BOX_HEIGHT / 2);
  return path;
}

/**
 * Replaces what `canvas` holds, and keeps the focus in it.
 * @type {(canvas: HTMLElement, columns: BoxColumn[], arrows: Arrow[]) => void}
 */
export function drawGraph(canvas, columns, arrows) {
  const all = columns.flatMap(({ boxes }) => boxes);
  const needed =
    Math.max(...all.map((it) => Math.max(it.label.length * LABEL_LETTER, it.note.length * NOTE_LETTER))) + 2 * INSET;
  const available = (canvas.clientWidth - 2 * MARGIN + COLUMN_GAP) / columns.length - COLUMN_GAP;
  const boxWidth = Math.floor(Math.min(Math.max(needed, 120), Math.max(available, NARROWEST_BOX), 320));
  const spare = (canvas.clientWidth - 2 * MARGIN - columns.length * boxWidth) / columns.length;
  const gap = Math.floor(Math.min(Math.max(spare, COLUMN_GAP), WIDEST_GAP));
  const tallest = Math.max(...columns.map(({ boxes }) => boxes.length));
  const top = MARGIN + (columns.some(({ caption }) => caption) ? CAPTION_HEIGHT : 0);
  const tops = columns.map(({ boxes }) => top + ((tallest - boxes.length) * BOX_PITCH) / 2);
  /** @param {number} column */
  const left = (column) => MARGIN + column * (boxWidth + gap);
  /** @type {Map<Box, Corner>} */
  const corners = new Map();
  columns.forEach(({ boxes }, column) => {
    boxes.forEach((box, at) => corners.set(box, { x: left(column), y: tops[column] + at * BOX_PITCH, column }));
  });

  const tip = `${canvas.id}-tip`;
  const marker = { id: tip, viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 6, markerHeight: 6, orient: "auto" };
  const size = {
    width: left(columns.length) - gap + MARGIN,
    height: top + (tallest - 1) * BOX_PITCH + BOX_HEIGHT + MARGIN,
  };
  const drawing = svg("svg", size, svg("marker", marker, svg("polygon", { points: "0,0 8,4 0,8" })));
  /** @param {Arrow} arrow */
  const isNear = ({ from, to }) => Boolean(from.isCurrent || to.isCurrent);
  for (const arrow of [...arrows.filter((it) => !isNear(it)), ...arrows.filter(isNear)]) {
    const [from, to] = [corners.get(arrow.from), corners.get(arrow.to)];
    const style = `edge ${arrow.isAcrossRoots ? "across" : ""} ${isNear(arrow) ? "near" : ""}`;
    const path = from && to && route(from, to, boxWidth, gap, tops);
    drawing.append(svg("path", { class: style, d: path, "marker-end": `url(#${tip})` }));
  }
  columns.forEach(({ caption }, column) => {
    if (caption) drawing.append(svg("text", { class: "caption", x: left(column), y: MARGIN + 10 }, caption));
  });
  corners.forEach(({ x, y }, box) => drawing.append(drawBox(box, x, y, boxWidth)));

  const hadFocus = canvas.contains(document.activeElement);
  canvas.replaceChildren(drawing);
  const current = /** @type {SVGElement | null} */ (drawing.querySelector(".current"));
  if (hadFocus) current?.focus();
}
