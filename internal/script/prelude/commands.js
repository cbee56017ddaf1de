// Calls, children, timers, waits and sends: their arguments and identities.

import { DuplicateKeyError } from "./errors.js";
import { host } from "./host.js";
import { checkKey, checkOptions, checkSeconds, checkStartOptions, checkText } from "./options.js";
import { MAP, MAX_SECONDS, NO_OPTIONS } from "./options.js";

/** The map whose function is running and has not yet awaited. */
export const scope = { map: /** @type {{ordinal: number, site: Error} | undefined} */ (undefined) };

/** How many commands there have been, which is the ID of the last. */
export const made = { commands: 0 };

/** @type {Record<string, Map<string, number>>} The next ordinal, by kind and name. */
const ordinals = { call: new Map(), child: new Map(), timer: new Map(), wait: new Map(), send: new Map() };
/** @type {Set<string>} */
const keyed = new Set();

/**
 * Emits a command. It takes an identity only once nothing can be wrong with its arguments.
 * @param {string} kind
 * @param {string} name
 * @param {string} key
 * @param {unknown} input of a call or child; of a wait, its event types; of a send, its payload
 * @param {any} options
 * @param {number} [seconds]
 * @param {number} [until]
 * @param {boolean} [anyEvent]
 * @param {string} [start] of a call or child, as checkStartOptions gives them; of a send, its run
 * @returns {Promise<any>}
 */
export function emit(kind, name, key, input, options, seconds, until, anyEvent, start = "") {
  const map = options[MAP] ?? scope.map?.ordinal;
  const shield = options.shield === true;
  const detach = options.detach === true;
  if (kind === "call" || kind === "child") name = host.stage(input, name);
  if (kind === "send") host.stage(input, "sendEvent");
  let ordinal = 0;
  if (key === "" || kind === "wait" || kind === "send") {
    ordinal = ordinals[kind].get(name) ?? 0;
    ordinals[kind].set(name, ordinal + 1);
  } else {
    const identity = `${kind}\0${name}\0${key}`;
    if (keyed.has(identity)) {
      throw new DuplicateKeyError(`${name} was already called with the key "${key}" in this run; use another key`);
    }
    keyed.add(identity);
  }
  const terms = kind === "wait" ? `${input}` : start;
  const site = scope.map?.site;
  const promise = host.command(kind, name, ordinal, key, terms, map, site, shield, detach, seconds, until, anyEvent);
  made.commands++;
  return promise;
}

/**
 * Makes an object that has a function under every name.
 * @param {string} label
 * @param {string} kind
 * @param {string[]} known its functions' options
 */
function callers(label, kind, known) {
  return new Proxy(Object.create(null), {
    get(_target, name) {
      // The language itself looks for these, on awaiting an object and on encoding it.
      if (typeof name === "symbol" || name === "then" || name === "toJSON") return undefined;
      return (/** @type {unknown} */ input, /** @type {unknown} */ given) => {
        if (given === undefined) return emit(kind, name, "", input, NO_OPTIONS);
        const what = `${label}.${name}`;
        const options = checkOptions(what, given, known);
        const key = options.key === undefined ? "" : checkKey(what, options.key);
        return emit(kind, name, key, input, options, undefined, undefined, undefined, checkStartOptions(what, options));
      };
    },
  });
}

export const tasks = callers("tasks", "call", ["key", "shield", "lane"]);
const START_OPTIONS = ["lane", "priority", "start_at", "delay", "deadline", "labels"];
export const workflows = callers("workflows", "child", ["key", "detach", "shield", ...START_OPTIONS]);

/**
 * @param {unknown} length seconds, or the Date to wake at
 * @param {unknown} [given]
 */
export function sleep(length, given) {
  const options = checkOptions("sleep", given, ["shield"]);
  if (!(length instanceof Date)) {
    const seconds = checkSeconds("the length of a sleep, unless it is a Date,", length);
    return emit("timer", "", "", undefined, options, seconds);
  }
  const until = length.getTime();
  if (Number.isNaN(until)) throw new TypeError("sleep was given an invalid Date; check the text that it was made from");
  if (until - host.now() > MAX_SECONDS * 1000) throw new RangeError("sleep takes a Date at most 100 years ahead");
  return emit("timer", "", "", undefined, options, undefined, Math.max(until, 0));
}

/**
 * @param {string} what
 * @param {unknown[]} list
 * @param {unknown} given
 * @param {boolean} anyEvent
 */
function wait(what, list, given, anyEvent) {
  const types = [...new Set(Array.from(list, (type) => checkText(`the event type of ${what}`, type)))];
  const options = checkOptions(what, given, ["key", "timeout", "shield"]);
  const key = options.key === undefined ? "" : checkKey(what, options.key);
  const seconds = options.timeout === undefined ? undefined : checkSeconds(`the timeout of ${what}`, options.timeout);
  return emit("wait", types.join(","), key, types.join("\0"), options, seconds, undefined, anyEvent);
}

/**
 * @param {unknown} type
 * @param {unknown} [options]
 */
export function waitForEvent(type, options) {
  return wait("waitForEvent", [type], options, false);
}

/**
 * @param {unknown} types
 * @param {unknown} [options]
 */
export function waitForAnyEvent(types, options) {
  if (!Array.isArray(types) || types.length === 0) {
    throw new TypeError("waitForAnyEvent takes an array of one or more event types");
  }
  return wait("waitForAnyEvent", types, options, true);
}
