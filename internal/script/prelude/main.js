// The functions that the Go side calls. The prelude runs once; each run gets its own copy of the memory it leaves.

import { sleep, tasks, waitForAnyEvent, waitForEvent, workflows } from "./commands.js";
import { uncaught, userFrames } from "./errors.js";
import { host } from "./host.js";
import { map } from "./map.js";
import { checkText } from "./options.js";

export { failure, stop, uncaught } from "./errors.js";
export { hiddenClass, plain, typeError } from "./values.js";
export const bigInt = BigInt;

export const ctx = {
  tasks,
  workflows,
  map,
  sleep,
  waitForEvent,
  waitForAnyEvent,
  continueAsNew: host.continueAsNew,
  patched: (/** @type {unknown} */ name) => host.patched(checkText("the name of patched", name)),
  get runId() {
    return host.runId();
  },
  get scheduledAt() {
    const time = host.scheduledAt();
    return time === null ? null : new Date(time);
  },
};

/**
 * Runs a workflow.
 * @param {Promise<void> | undefined} loading settles when its top-level code has run, unless that is already so
 * @param {{default: (input: unknown, context: typeof ctx) => unknown}} module
 * @param {unknown} input
 */
export async function start(loading, module, input) {
  try {
    if (loading !== undefined) await loading;
    const workflow = module.default;
    host.complete(await workflow(input, ctx));
  } catch (error) {
    uncaught(error);
  }
}

/**
 * Completes with the type of a module's default export, once its top-level code has run.
 * @param {Promise<void> | undefined} loading
 * @param {{default?: unknown}} module
 */
export async function inspect(loading, module) {
  try {
    await loading;
    host.complete(typeof module.default);
  } catch (error) {
    uncaught(error);
  }
}

/** Gives the workflow's frames that are running now, or were when an error was made. */
export function where(error = new Error()) {
  return userFrames(error);
}

// The rest only saves each run from work that can be done once. The engine makes a built-in when it is first read.
// It also builds an object's shape one property at a time, and reuses a step only while some object has that shape.
export const warm = [
  Promise.prototype.then,
  Promise.all,
  Map.prototype.get,
  Map.prototype.set,
  Array.prototype[Symbol.iterator],
  {},
  new Promise(() => {}),
  ...[Function.prototype, Object.getPrototypeOf(start)].flatMap((prototype) => [
    Object.create(prototype),
    Object.create(prototype, { length: { configurable: true } }),
    Object.create(prototype, { length: { configurable: true }, name: { configurable: true } }),
  ]),
];
