// queueMicrotask, and setTimeout as a durable timer.

import { made, sleep } from "./commands.js";
import { uncaught } from "./errors.js";
import { absent, define } from "./globals.js";
import { host } from "./host.js";

/** @type {Set<unknown>} The timeouts that have neither fired nor been cleared, by the IDs of their commands. */
const active = new Set();

/**
 * Gives a function that calls back. An error that it throws is uncaught, as nothing could await it.
 * @param {string} what
 * @param {unknown} callback
 * @param {unknown[]} args
 */
function caller(what, callback, args) {
  if (typeof callback !== "function") throw new TypeError(`${what} takes a function`);
  return () => {
    try {
      callback(...args);
    } catch (error) {
      uncaught(error);
    }
  };
}

/** @param {unknown} callback */
function queueMicrotask(callback) {
  void Promise.resolve().then(caller("queueMicrotask", callback, []));
}

/**
 * @param {unknown} callback
 * @param {unknown} [delay] in milliseconds
 * @param {unknown[]} args
 */
function setTimeout(callback, delay, ...args) {
  const call = caller("setTimeout", callback, args);
  const timer = sleep((Number(delay) || 0) / 1000);
  const id = made.commands;
  active.add(id);
  // Most timeouts are there to settle a promise. That one then counts as a sleep: in a race, and in a graceful cancel.
  const settle = host.noteTimeout(id, callback);
  const fire = () => void (active.delete(id) && call());
  void timer.then(fire.bind(settle), (cancelled) => {
    if (!active.delete(id) || settle === undefined) return;
    settle(host.isReject(settle) ? cancelled : Promise.reject(cancelled));
  });
  return id;
}

/** @param {unknown} id */
function clearTimeout(id) {
  if (active.delete(id)) host.clear(id);
}

define(globalThis, "queueMicrotask", queueMicrotask);
define(globalThis, "setTimeout", setTimeout);
define(globalThis, "clearTimeout", clearTimeout);
define(globalThis, "setInterval", absent("setInterval", "loop over await ctx.sleep(seconds)"));
define(globalThis, "clearInterval", clearTimeout);
