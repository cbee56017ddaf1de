// The globals that only runs of engine version 1 have. Their replays must compute what they first did.

import { absent, define } from "./globals.js";
import { ctx } from "./main.js";

// Code that such a run is upgraded to needs ctx.patched, and code that lists the members of ctx must not find it.
Object.defineProperty(ctx, "patched", { enumerable: false });

define(globalThis, "queueMicrotask", (/** @type {() => void} */ job) => void Promise.resolve().then(() => job()));

for (const name of ["setTimeout", "setInterval", "setImmediate", "clearTimeout", "clearInterval"]) {
  define(globalThis, name, absent(name, "use await ctx.sleep(seconds)"));
}
define(globalThis, "require", absent("require", "bundle the code into the source, or move it into a task"));
const noProcess = absent("process", "pass settings in the run's input, or read them in a task");
define(globalThis, "process", new Proxy({}, { get: noProcess }));
