// The global scope of workflow code: time and chance come from the journal, and the outside world is absent.

import { host } from "./host.js";

/**
 * Sets a property the way built-ins have theirs: writable, and not enumerable.
 * @param {object} target
 * @param {string} name
 * @param {unknown} value
 */
export function define(target, name, value) {
  Object.defineProperty(target, name, { value, writable: true, configurable: true });
}

const EngineDate = Date;

/** @param {unknown[]} args */
function JournalDate(...args) {
  if (new.target === undefined) return new EngineDate(host.now()).toString();
  return Reflect.construct(EngineDate, args.length === 0 ? [host.now()] : args, new.target);
}
JournalDate.prototype = EngineDate.prototype;
Object.defineProperty(JournalDate, "name", { value: "Date" });
define(JournalDate, "now", host.now);
define(JournalDate, "parse", EngineDate.parse);
define(JournalDate, "UTC", EngineDate.UTC);
define(EngineDate.prototype, "constructor", JournalDate);
define(globalThis, "Date", JournalDate);

define(Math, "random", host.random);
define(globalThis, "crypto", { randomUUID: host.uuid });

const [debug, info, warn, error] = ["debug", "info", "warn", "error"].map((level) => host.log.bind(undefined, level));
define(globalThis, "console", { debug, trace: debug, log: info, info, dir: info, table: info, warn, error });

/**
 * Makes a function that throws, with or without new.
 * @param {string} name
 * @param {string} advice
 */
export function absent(name, advice) {
  return function () {
    throw new TypeError(`${name} is not available in a workflow; ${advice}`);
  };
}

for (const name of ["fetch", "XMLHttpRequest", "WebSocket"]) {
  define(globalThis, name, absent(name, "register the endpoint as a task and call it with ctx.tasks.NAME(input)"));
}

// The engine's compiler is switched off as well. Function keeps its prototype, for instanceof.
for (const sample of [function () {}, async function () {}, function* () {}, async function* () {}]) {
  const prototype = Object.getPrototypeOf(sample);
  const { name } = prototype.constructor;
  const stub = absent(name, "write the code in the source instead of in a string");
  Object.defineProperties(stub, { name: { value: name }, prototype: { value: prototype } });
  Object.defineProperty(prototype, "constructor", { value: stub });
}
define(globalThis, "Function", Function.prototype.constructor);

for (const name of ["eval", "WeakRef", "FinalizationRegistry", "Atomics", "SharedArrayBuffer"]) {
  Reflect.deleteProperty(globalThis, name);
}
