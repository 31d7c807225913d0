// A long list, of which only the lines in view are in the document.

import { html } from "./dom.js";

/** In pixels, as in the style of `.line`. */
const LINE_HEIGHT = 28;
const SPARE_LINES = 6;

/** @template T */
export class List {
  /** @type {T[]} */
  entries = [];
  current = -1;
  #content = html("div", { role: "presentation" });
  #range = "";

  /**
   * @param {HTMLElement} owner It keeps the focus, and names the current line for screen readers.
   * @param {HTMLElement} scroller
   * @param {(entry: T, at: number) => HTMLElement} draw
   * @param {(entry: T) => void} pick
   */
  constructor(owner, scroller, draw, pick) {
    this.owner = owner;
    this.scroller = scroller;
    this.draw = draw;
    this.pick = pick;
    scroller.append(this.#content);
    scroller.addEventListener("scroll", () => this.#render());
    new ResizeObserver(() => this.#render()).observe(scroller);
    owner.addEventListener("keydown", (event) => this.#move(event));
  }

  /**
   * @param {T[]} entries
   * @param {T | undefined} current It is scrolled into view, unless `keepsPlace`.
   */
  show(entries, current, keepsPlace = false) {
    const { scroller } = this;
    this.entries = entries;
    this.current = current === undefined ? -1 : entries.indexOf(current);
    this.#content.style.height = `${entries.length * LINE_HEIGHT}px`;
    if (!keepsPlace) {
      const top = Math.max(this.current, 0) * LINE_HEIGHT;
      scroller.scrollTop = Math.min(top, Math.max(scroller.scrollTop, top + LINE_HEIGHT - scroller.clientHeight));
    }
    this.#range = "";
    this.#render();
  }

  #render() {
    const { scrollTop, clientHeight } = this.scroller;
    const start = Math.max(0, Math.floor(scrollTop / LINE_HEIGHT) - SPARE_LINES);
    const end = Math.ceil((scrollTop + clientHeight) / LINE_HEIGHT) + SPARE_LINES;
    if (this.#range === `${start} ${end}`) return;
    this.#range = `${start} ${end}`;
    this.owner.removeAttribute("aria-activedescendant");
    this.#content.replaceChildren(...this.entries.slice(start, end).map((entry, at) => this.#line(entry, start + at)));
  }

  /** @type {(entry: T, at: number) => HTMLElement} */
  #line(entry, at) {
    const line = this.draw(entry, at);
    line.id = `${this.owner.id}-line-${at}`;
    line.classList.add("line");
    line.style.top = `${at * LINE_HEIGHT}px`;
    line.ariaSelected = String(at === this.current);
    if (at === this.current) this.owner.setAttribute("aria-activedescendant", line.id);
    line.addEventListener("click", () => {
      this.owner.focus({ preventScroll: true });
      this.pick(entry);
    });
    return line;
  }

  /** @param {KeyboardEvent} event */
  #move(event) {
    const page = Math.max(1, Math.floor(this.scroller.clientHeight / LINE_HEIGHT) - 1);
    /** @type {Record<string, number | undefined>} */
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity };
    const step = steps[event.key];
    if (step === undefined || event.altKey || this.entries.length === 0) return;
    event.preventDefault();
    this.pick(this.entries[Math.max(0, Math.min(this.entries.length - 1, this.current + step))]);
  }
}
