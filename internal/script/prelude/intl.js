// Intl, and the methods of built-ins that depend on a locale. Every run has a copy of this module, so it holds only
// stubs; tools/intl-library has the source of the library that they load.

import { define } from "./globals.js";
import { host } from "./host.js";
import { library } from "./library.js";

/** @typedef {{entry: (path: string, key: string) => string | undefined}} Tables What library.go adds to the host. */

/** @type {any} */
let intl;

function load() {
  const loaded = library("intl1/intl");
  loaded.platform.entry = /** @type {typeof host & Tables} */ (host).entry;
  loaded.platform.load = library;
  return (intl = { Intl: loaded.Intl, ...loaded.methods });
}

/** @param {unknown} value */
function set(value) {
  define(globalThis, "Intl", value);
  return value;
}
Object.defineProperty(globalThis, "Intl", { get: () => set((intl ?? load()).Intl), set, configurable: true });

for (const [type, name, method] of [
  [Date, "toLocaleString", "dateTime"],
  [Date, "toLocaleDateString", "date"],
  [Date, "toLocaleTimeString", "time"],
  [Number, "toLocaleString", "number"],
  [BigInt, "toLocaleString", "bigInt"],
  [Array, "toLocaleString", "list"],
  [Object.getPrototypeOf(Int8Array), "toLocaleString", "list"],
  [String, "toLocaleUpperCase", "upper"],
  [String, "toLocaleLowerCase", "lower"],
  [String, "localeCompare", "compare"],
]) {
  define(type.prototype, name, {
    /** @param {unknown} a @param {unknown} b @param {unknown} c */
    [name](a, b, c) {
      return (intl ?? load())[method](this, a, b, c);
    },
  }[name]);
}
