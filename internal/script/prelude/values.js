// JSON text in and out, with integers kept exact.

import { host } from "./host.js";

/** @type {any} The source text of a number and rawJSON are newer than TypeScript's description of JSON. */
const { parse, stringify, rawJSON } = JSON;

/** Whether a value is leaving. The toJSON methods below leave the workflow's own JSON.stringify as it is. */
export let leaving = false;

/**
 * Sets a property the way built-ins have theirs: writable, and not enumerable.
 * @param {object} target
 * @param {string} name
 * @param {unknown} value
 */
export function define(target, name, value) {
  Object.defineProperty(target, name, { value, writable: true, configurable: true });
}

define(BigInt.prototype, "toJSON", /** @this {bigint} */ function () {
  return leaving ? rawJSON(`${this}`) : this;
});

/** @type {Map<Error, object> | undefined} One stand-in for each error, so that a cycle through it is noticed. */
let standIns;

define(Error.prototype, "toJSON", /** @this {Error} */ function () {
  if (!leaving) return this;
  standIns ??= new Map();
  if (!standIns.has(this)) {
    standIns.set(this, { name: this.name, message: this.message, .../** @type {object} */ (this) });
  }
  return standIns.get(this);
});

/**
 * Whether the engine threw the error because it ran out of stack or memory.
 * @param {unknown} error
 * @returns {error is Error}
 */
function isExhaustion(error) {
  return error instanceof Error && error.name === "InternalError";
}

/**
 * @param {string} _name
 * @param {unknown} value
 * @param {{source: string}} context
 */
function exactInteger(_name, value, context) {
  const inexact = typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context.source);
  return inexact ? BigInt(context.source) : value;
}

/**
 * Parses JSON that may hold an integer too long for a number. The Go side parses all other JSON by itself.
 * @param {string} text
 * @returns {unknown}
 */
export function decode(text) {
  return parse(text, exactInteger);
}

/**
 * @param {string} _name
 * @param {unknown} value
 */
function finiteOnly(_name, value) {
  if (typeof value === "number" && value - value !== 0) {
    throw new TypeError(`${value} is not a JSON value and cannot leave the workflow; use null or a string instead`);
  }
  return value;
}

/**
 * @param {unknown} value
 * @param {(name: string, value: unknown) => unknown} onNull a replacer, needed only if the text has a null in it
 * @returns {string}
 */
export function serialize(value, onNull) {
  const outer = leaving;
  leaving = true;
  try {
    // A replacer is several times slower, and NaN and the infinities can hide only behind a null.
    const text = stringify(value) ?? "null";
    return text.includes("null") ? (stringify(value, onNull) ?? "null") : text;
  } finally {
    leaving = outer;
    standIns = undefined;
  }
}

/**
 * Gives the JSON of an argument or a result.
 * @param {unknown} value
 * @returns {string}
 */
export function encode(value) {
  try {
    return serialize(value, finiteOnly);
  } catch (error) {
    if (isExhaustion(error) && error.message === "stack overflow") host.tooDeep();
    throw error;
  }
}
