// Searching. A row matches if it has every term. A term is a word, a "phrase", or name=value.

import { Item, Run, texts } from "./model.js";

/** @typedef {import("./model.js").Row} Row */

/** @type {string[] | undefined} */
let lowerTexts;

/**
 * For each of the page's texts, whether it contains `part`.
 * @param {string} part
 */
function textsWith(part) {
  lowerTexts ??= texts.map((text) => text.toLowerCase());
  return lowerTexts.map((text) => text.includes(part));
}

class Term {
  /** @param {string} text */
  constructor(text) {
    const equals = text.indexOf("=");
    this.text = text;
    this.parts = equals > 0 ? [text.slice(0, equals), text.slice(equals + 1)] : [text];
    // A value may itself have an equals sign, so the whole term is looked for too.
    this.whole = textsWith(text);
    this.pair = equals > 0 ? this.parts.map(textsWith) : undefined;
  }

  /**
   * The position in `attributes` of the first path that matches with its value, or -1.
   * @param {Item} item
   */
  findIn({ data: { attributes } }) {
    const { whole, pair } = this;
    for (let at = 0; at < attributes.length; at += 2) {
      const [path, value] = [attributes[at], attributes[at + 1]];
      if (whole[path] || whole[value] || (pair && pair[0][path] && pair[1][value])) return at;
    }
    return -1;
  }
}

/**
 * The text of a row that is searched beside its attributes.
 * @param {Row} row
 */
function summaryOf(row) {
  if (row instanceof Item) return `${row.root.name} ${row.address}`;
  if (!(row instanceof Run)) return row.name;
  const { outcome, user, commit, job, requests, digest } = row.data;
  return [row.root.name, row.time, row.command, outcome, user, commit, job, requests, digest].join(" ");
}

export class Search {
  /** @param {string} query */
  constructor(query) {
    this.query = query;
    const words = query.toLowerCase().match(/(?:[^\s"]|"[^"]*"?)+/g) ?? [];
    // The quotes in `web["a"]` are part of an address, and all others only hold a phrase together.
    const unquoted = words.map((word) => word.replace(/(?<!\[)"(?!\])/g, ""));
    this.terms = unquoted.filter(Boolean).map((word) => new Term(word));
    const parts = this.terms.flatMap((term) => term.parts).filter(Boolean);
    const escaped = parts.map((part) => part.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
    /** Splits a text so that every second piece is one that was searched for. */
    this.splitter = parts.length > 0 ? new RegExp(`(${escaped.join("|")})`, "i") : undefined;
  }

  /** @param {Row} row */
  matches(row) {
    if (this.terms.length === 0) return true;
    const summary = summaryOf(row).toLowerCase();
    return this.terms.every((term) => summary.includes(term.text) || (row instanceof Item && term.findIn(row) >= 0));
  }

  /**
   * The path and the value of an attribute that explains why an item matches.
   * @param {Item} item
   */
  reason(item) {
    const summary = summaryOf(item).toLowerCase();
    const at = this.terms.find((term) => !summary.includes(term.text))?.findIn(item) ?? -1;
    return at < 0 ? undefined : item.data.attributes.slice(at, at + 2).map((id) => texts[id]);
  }
}
