// Parts of the platform that a run loads only if it uses them.

import { define } from "./globals.js";
import { host } from "./host.js";

/** @type {Record<string, any>} */
const loaded = Object.create(null);

/**
 * Gives the exports of a file in the folder libraries, which it runs at the first call.
 * @param {string} path
 */
export function library(path) {
  return (loaded[path] ??= host.load(path));
}

/**
 * Defines globals whose values are a library's exports of the same names.
 * @param {string} path
 * @param {string[]} names
 */
export function lazyGlobals(path, names) {
  for (const name of names) {
    const set = (/** @type {unknown} */ value) => {
      define(globalThis, name, value);
      return value;
    };
    Object.defineProperty(globalThis, name, { get: () => set(library(path)[name]), set, configurable: true });
  }
}
