// The globals of a web worker that need no outside world. Every run gets a copy of what this module makes, so it only
// makes stubs. The code behind them is in tools/web-libraries.

import { absent, define } from "./globals.js";
import { host } from "./host.js";
import { library } from "./library.js";

/** @type {Record<string, any>} */
const parts = Object.create(null);

/** What the parts are given. A workflow that replaces a global does not change what they do. */
const platform = {
  part, host, global: globalThis, setTimeout: Reflect.get(globalThis, "setTimeout"), timeOrigin: host.now,
};

/** @param {string} name */
function part(name) {
  return (parts[name] ??= library(`web1/${name}`)(platform));
}

/**
 * @param {string} name
 * @param {unknown} value
 */
function setGlobal(name, value) {
  define(globalThis, name, value);
  return value;
}

/** @param {string} name */
function loadGlobal(name) {
  return setGlobal(name, part(GLOBALS[name])[name]);
}

/** @type {Record<string, string>} The part that each global comes from. */
const GLOBALS = {
  URL: "url", URLSearchParams: "url", TextEncoder: "encoding", TextDecoder: "encoding", atob: "base64", btoa: "base64",
  AbortController: "events", AbortSignal: "events", Event: "events", EventTarget: "events", DOMException: "exception",
  structuredClone: "clone", performance: "performance",
};
for (const name in GLOBALS) {
  const get = loadGlobal.bind(undefined, name), set = setGlobal.bind(undefined, name);
  Object.defineProperty(globalThis, name, { get, set, configurable: true });
}

define(globalThis, "self", globalThis);
// Many packages mention eval as they load, and never call it.
define(globalThis, "eval", absent("eval", "write the code in the source instead of in a string"));
define(Array, "fromAsync", /** @this {unknown} */ function fromAsync(/** @type {unknown[]} */ ...args) {
  return part("from-async").fromAsync.apply(this, args);
});
for (const name of ["dispose", "asyncDispose"]) {
  Object.defineProperty(Symbol, name, { value: Symbol(`Symbol.${name}`) });
}

const { console, crypto } = /** @type {any} */ (globalThis);
crypto.getRandomValues = (/** @type {unknown} */ array) => part("random").getRandomValues(array);

const callConsole = (/** @type {string} */ name, /** @type {unknown[]} */ ...args) => part("console")[name](...args);
for (const name of ["assert", "count", "countReset", "dirxml", "group", "time", "timeEnd", "timeLog"]) {
  console[name] = callConsole.bind(undefined, name);
}
console.groupCollapsed = console.group;
console.clear = console.groupEnd = console.profile = console.profileEnd = console.timeStamp = () => {};
