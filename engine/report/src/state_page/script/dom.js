// Making elements. Text only ever becomes a text node, so nothing in a state can become markup.

/** @typedef {Node | string | false | undefined} Child */
/** @typedef {Record<string, string | number | undefined>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) element.setAttribute(name, String(value));
  }
  for (const child of children) {
    if (child) element.append(child);
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/** @type {(tag: keyof SVGElementTagNameMap, attributes: Attributes, ...children: Child[]) => SVGElement} */
export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(className: string, ...children: Child[]) => HTMLElement} */
export const span = (className, ...children) => html("span", { class: className }, ...children);

/**
 * For an element of the class `path`, within which it still reads from left to right.
 * @param {Child} text
 */
export const leftToRight = (text) => html("span", { dir: "ltr" }, text);

/** @param {string} word */
export const badge = (word) => span(`badge ${word}`, word);

/** @type {(attributes: Attributes, act: () => void, ...children: Child[]) => HTMLElement} */
export function button(attributes, act, ...children) {
  const element = html("button", { type: "button", ...attributes }, ...children);
  element.addEventListener("click", act);
  return element;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

const NUMBERS = new Intl.NumberFormat("en");

/** @param {number} number */
export const figure = (number) => NUMBERS.format(number);

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;

/**
 * Fills `parent` a batch at a time, with a button for the next batch.
 * @template T
 * @param {HTMLElement} parent
 * @param {T[]} entries
 * @param {(entry: T, at: number) => Node[]} draw
 * @param {number} batch
 */
export function inBatches(parent, entries, draw, batch, start = 0) {
  const end = start + batch;
  parent.append(...entries.slice(start, end).flatMap((entry, at) => draw(entry, start + at)));
  if (end < entries.length) {
    const showMore = () => {
      // The focus would be lost with the button, so it goes to where the new entries begin.
      const last = /** @type {HTMLElement} */ (more.previousElementSibling);
      more.remove();
      inBatches(parent, entries, draw, Math.min(batch * 4, 2000), end);
      last.tabIndex = -1;
      last.focus({ preventScroll: true });
    };
    const more = button({ class: "more" }, showMore, `Show more (${figure(entries.length - end)} left)`);
    parent.append(more);
  }
  return parent;
}
