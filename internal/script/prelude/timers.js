// queueMicrotask and setTimeout.

import { absent, define } from "./globals.js";

define(globalThis, "queueMicrotask", (/** @type {() => void} */ job) => void Promise.resolve().then(() => job()));

for (const name of ["setTimeout", "setInterval", "clearTimeout", "clearInterval"]) {
  define(globalThis, name, absent(name, "use await ctx.sleep(seconds)"));
}
