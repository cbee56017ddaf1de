// The functions that the Go side calls. The prelude runs once; each run gets its own copy of the memory it leaves.

import "./globals.js";
import { sleep, tasks, waitForAnyEvent, waitForEvent, workflows } from "./commands.js";
import { uncaught, userFrames } from "./errors.js";
import { host } from "./host.js";
import { map } from "./map.js";
import { decode, encode } from "./values.js";

export { reject, resolve } from "./commands.js";
export { uncaught };

const ctx = {
  tasks,
  workflows,
  map,
  sleep,
  waitForEvent,
  waitForAnyEvent,
  continueAsNew: (/** @type {unknown} */ input) => host.continueAsNew(encode(input)),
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
 * @param {string} input
 * @param {boolean} long
 */
export async function start(loading, module, input, long) {
  try {
    if (loading !== undefined) await loading;
    const workflow = module.default;
    host.complete(encode(await workflow(decode(input, long), ctx)));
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
    host.complete(encode(typeof module.default));
  } catch (error) {
    uncaught(error);
  }
}

/** Gives the workflow's frames that are running now. */
export function where() {
  return userFrames(new Error());
}

// The engine makes a built-in when it is first read. Reading the busiest here saves every run from making them.
void [Promise.prototype.then, Promise.all, Map.prototype.get, Map.prototype.set, Map.prototype.delete, "".includes];
