// Addresses, values and diffs as elements.

import { html, inBatches, span } from "./dom.js";
import { texts } from "./model.js";
import { view } from "./view.js";

/** @typedef {import("./model.js").Item} Item */

const HIDDEN = "(sensitive value)";
/** A longer value gets the pane's whole width. */
const LONG_VALUE = 100;

/**
 * Text with a mark on what was searched for.
 * @param {string} text
 */
export function highlighted(text) {
  const { splitter } = view.search;
  const fragment = new DocumentFragment();
  (splitter ? text.split(splitter) : [text]).forEach((piece, at) => {
    fragment.append(at % 2 ? html("mark", { class: "found" }, piece) : piece);
  });
  return fragment;
}

/** @param {Item} item */
export const addressParts = (item) => [
  item.module !== "" && span("faint", highlighted(item.module), html("wbr", {})),
  span("own", highlighted(item.name)),
];

/**
 * Cuts a flat list into lists of `size`, and looks up each text.
 * @type {(ids: number[], size: number) => string[][]}
 */
const textTuples = (ids, size) =>
  Array.from({ length: ids.length / size }, (_, at) => ids.slice(at * size, (at + 1) * size).map((id) => texts[id]));

/** @param {Item} item */
export function attributeList(item) {
  /** @param {string[]} attribute */
  const draw = ([path, value]) => {
    const kind = value === HIDDEN ? "secret" : value.startsWith('"') ? "text" : "";
    const size = value.length > LONG_VALUE || value.includes("\n") ? "long" : "";
    return [html("dt", {}, highlighted(path)), html("dd", { class: `value ${kind} ${size}` }, highlighted(value))];
  };
  return inBatches(html("dl", { class: "code" }), textTuples(item.data.attributes, 2), draw, 200);
}

/**
 * Marks what lies between the words that `text` and `other` begin and end with.
 * @type {(text: string, other: string) => (Node | string)[]}
 */
function withDifferenceMarked(text, other) {
  if (other === "" || other === text) return [text];
  const [own, theirs] = [text, other].map((it) => it.match(/[\p{L}\p{M}\p{N}]+|./gsu) ?? []);
  const most = Math.min(own.length, theirs.length);
  let [start, end] = [0, 0];
  while (start < most && own[start] === theirs[start]) start++;
  while (start + end < most && own.at(-1 - end) === theirs.at(-1 - end)) end++;
  const middle = own.slice(start, own.length - end).join("");
  return [own.slice(0, start).join(""), html("mark", {}, middle), own.slice(own.length - end).join("")];
}

/** @type {(item: Item, change: import("./model.js").ChangeData) => HTMLElement} */
export function diffOf(item, change) {
  const lines = change.lines
    ? textTuples(change.lines, 3)
    : textTuples(item.data.attributes, 2).map(([path, value]) => [path, "", value]);
  /** @type {(kind: string, sign: string, path: string, value: string, other: string) => HTMLElement[]} */
  const side = (kind, sign, path, value, other) =>
    value
      ? [html("div", { class: kind }, span("sign", sign), `${path} = `, ...withDifferenceMarked(value, other))]
      : [];
  /** @param {string[]} line */
  const draw = ([path, before, after]) =>
    before === after
      ? side("change", "~", path, after, "")
      : [...side("remove", "-", path, before, after), ...side("add", "+", path, after, before)];
  if (lines.length === 0) return html("p", { class: "faint" }, "No attribute changed.");
  return inBatches(html("div", { class: "diff code" }), lines, draw, 50);
}
