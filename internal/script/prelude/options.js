// Checks on what workflow code passes to ctx. A message never quotes a value, which may be a secret.

import { host } from "./host.js";

/** Holds a map's ordinal in the options that it gives to its function. Spreading copies it, and JSON omits it. */
export const MAP = Symbol("map");

/**
 * @typedef {object} Options
 * @property {any} [key]
 * @property {boolean} [shield]
 * @property {boolean} [detach]
 * @property {boolean} [collect]
 * @property {unknown} [timeout]
 * @property {number} [concurrency]
 * @property {unknown} [lane]
 * @property {any} [priority]
 * @property {any} [start_at]
 * @property {unknown} [delay]
 * @property {unknown} [deadline]
 * @property {unknown} [labels]
 * @property {unknown} [payload]
 * @property {unknown} [runId]
 * @property {unknown} [ttl]
 */

/** The longest timer or timeout: 100 years. */
export const MAX_SECONDS = 100 * 365.25 * 24 * 60 * 60;

/** @type {Options} */
export const NO_OPTIONS = Object.freeze(Object.create(null));

const FLAGS = ["shield", "detach", "collect"];
const NOT_TEXT = /[\p{Cc}\p{Cs}]/u;

/**
 * @param {string} what the function that was called
 * @param {any} options
 * @param {string[]} known
 * @returns {Options}
 */
export function checkOptions(what, options, known) {
  if (options === undefined) return NO_OPTIONS;
  const advice = `its options are {${known.join(", ")}}, and several values go together in its first argument`;
  if (Object.prototype.toString.call(options) !== "[object Object]") {
    throw new TypeError(`the options of ${what} must be an object: ${advice}`);
  }
  for (const name of Object.keys(options)) {
    // A map's options may be passed on to anything, a timer too, which has no use for the key.
    if (!known.includes(name) && !(name === "key" && MAP in options)) {
      throw new TypeError(`${what} has no option "${name}": ${advice}`);
    }
    if (FLAGS.includes(name) && options[name] !== undefined && typeof options[name] !== "boolean") {
      throw new TypeError(`the option "${name}" of ${what} must be true or false`);
    }
  }
  return options;
}

/**
 * @param {string} what
 * @param {unknown} text
 * @returns {string}
 */
export function checkText(what, text) {
  if (typeof text !== "string" || text === "" || NOT_TEXT.test(text)) {
    throw new TypeError(`${what} must be a non-empty string without control characters or lone surrogates`);
  }
  host.checkKey(text);
  return text;
}

/**
 * Gives the options that say where and when a call or child runs, as the host takes them, or "" if there are none.
 * @param {string} what
 * @param {Options} options
 * @returns {string}
 */
export function checkStartOptions(what, { lane, priority, start_at: startAt, delay, deadline, labels }) {
  if ([lane, priority, startAt, delay, deadline, labels].every((option) => option === undefined)) return "";
  if (lane !== undefined && typeof lane !== "string" && typeof lane !== "bigint" && !Number.isSafeInteger(lane)) {
    throw new TypeError(`the lane of ${what} must be a non-empty string or an integer`);
  }
  if (priority !== undefined && !(Number.isInteger(priority) && priority >= 1 && priority <= 5)) {
    throw new TypeError(`the priority of ${what} must be an integer from 1 (first) to 5`);
  }
  if (startAt !== undefined && delay !== undefined) throw new TypeError(`give ${what} start_at or delay, not both`);
  const at = startAt instanceof Date ? startAt.getTime() : NaN;
  if (startAt !== undefined && !(at - host.now() <= MAX_SECONDS * 1000)) {
    throw new TypeError(`the start_at of ${what} must be a valid Date, at most 100 years ahead`);
  }
  if (deadline !== undefined && checkSeconds(`the deadline of ${what}`, deadline) === 0) {
    throw new RangeError(`the deadline of ${what} must be more than 0 seconds`);
  }
  const seconds = delay === undefined ? 0 : checkSeconds(`the delay of ${what}`, delay);
  const name = lane === undefined ? "" : checkText(`the lane of ${what}`, `${lane}`);
  const pairs = labels === undefined ? [] : Object.entries(checkLabels(what, labels)).flat();
  return [`${priority ?? 0} ${at > 0 ? at : 0} ${seconds} ${deadline ?? 0} ${name}`, ...pairs].join("\0");
}

/**
 * Gives labels with their values as text.
 * @param {string} what whose labels they are
 * @param {any} labels
 * @returns {Record<string, string>}
 */
export function checkLabels(what, labels) {
  if (Object.prototype.toString.call(labels) !== "[object Object]") {
    throw new TypeError(`the labels of ${what} must be an object of strings`);
  }
  return Object.fromEntries(Object.entries(labels).map(([name, value]) => {
    if (typeof value !== "string" && typeof value !== "bigint" && !Number.isSafeInteger(value)) {
      throw new TypeError(`each label of ${what} must be a string or an integer`);
    }
    const text = value === "" ? "" : checkText(`a label of ${what}`, `${value}`);
    return [checkText(`a label's name in ${what}`, name), text];
  }));
}

/**
 * Gives a key as text.
 * @param {string} what whose key it is
 * @param {unknown} key
 * @returns {string}
 */
export function checkKey(what, key) {
  if (typeof key !== "string" && typeof key !== "bigint" && !Number.isSafeInteger(key)) {
    throw new TypeError(`the key of ${what} must be a non-empty string or an integer (a BigInt beyond 2^53)`);
  }
  return checkText(`the key of ${what}`, `${key}`);
}

/**
 * @param {string} what
 * @param {unknown} seconds
 * @returns {number}
 */
export function checkSeconds(what, seconds) {
  if (typeof seconds !== "number" || !Number.isFinite(seconds)) {
    throw new TypeError(`${what} must be a finite number of seconds`);
  }
  if (seconds > MAX_SECONDS) throw new RangeError(`${what} must be at most 100 years; it is counted in seconds`);
  return Math.max(seconds, 0);
}
