import { createHash } from "node:crypto";

/** @param {unknown} value */
const digest = (value) => createHash("sha256").update(JSON.stringify(value)).digest("base64url").slice(0, 5);

/** Values by key. As a file it has a line for each, in order: the key, a tab, and the value as JSON. */
export class Table {
  /** @type {Map<string, string>} */
  entries = new Map();

  /** @param {string} key @param {unknown} value */
  set(key, value) {
    const json = JSON.stringify(value);
    if ((this.entries.get(key) ?? json) !== json) throw new Error(`two values for ${key}`);
    this.entries.set(key, json);
  }

  /** Stores a value that many entries refer to, and gives its key. @param {unknown} value */
  share(value) {
    const key = "#" + digest(value);
    this.set(key, value);
    return key;
  }

  /** @param {string} [locale] Ends each key. @param {Table} [parent] Entries that it has too are left out. */
  lines(locale, parent) {
    return [...this.entries].filter(([key, json]) => parent?.entries.get(key) !== json)
      .map(([key, json]) => `${locale ? `${key} ${locale}` : key}\t${json}\n`);
  }
}

/** @param {number} length */
export const range = (length) => Array.from({ length }, (_, i) => i);

/** @param {string} locale */
export const digitsOf = (locale) => range(10).map((n) => n.toLocaleString(locale)).join("");
