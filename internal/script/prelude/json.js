// JSON.stringify and JSON.parse treat long integers as the inputs and results of calls are treated.

import { define } from "./globals.js";
import { host } from "./host.js";

/** @typedef {(this: unknown, key: string, value: unknown, context?: {source?: string}) => unknown} Visitor */

/** @type {(value: unknown, replacer?: any, space?: any) => string} */
const engineStringify = JSON.stringify;
const engineParse = JSON.parse;

/** @param {unknown} value */
function digits(value) {
  return typeof value === "bigint" ? Reflect.get(JSON, "rawJSON")(`${value}`) : value;
}

/**
 * @param {unknown} value
 * @param {Visitor | (string | number)[]} [replacer]
 * @param {unknown} [space]
 */
function stringify(value, replacer, space) {
  if (typeof replacer === "function") {
    // The replacer comes first, since many turn a BigInt into a string.
    /** @type {Visitor} */
    const both = function (key, member) {
      return digits(replacer.call(this, key, member));
    };
    return engineStringify(value, both, space);
  }
  try {
    return engineStringify(value, replacer, space);
  } catch (error) {
    if (!(error instanceof TypeError && /bigint/i.test(error.message)) || "toJSON" in BigInt.prototype) throw error;
  }
  define(BigInt.prototype, "toJSON", /** @this {bigint} */ function () { return digits(this.valueOf()); });
  try {
    return engineStringify(value, replacer, space);
  } finally {
    Reflect.deleteProperty(BigInt.prototype, "toJSON");
  }
}

/**
 * @param {unknown} given
 * @param {Visitor} [reviver]
 */
function parse(given, reviver) {
  const text = `${given}`;
  if (!host.hasLongInteger(text)) return engineParse(text, reviver);
  /** @type {Visitor} */
  const both = function (key, parsed, context) {
    const source = context?.source ?? "";
    const isLong = typeof parsed === "number" && !Number.isSafeInteger(parsed) && /^-?\d+$/.test(source);
    const value = isLong ? BigInt(source) : parsed;
    return typeof reviver === "function" ? reviver.call(this, key, value, context) : value;
  };
  return engineParse(text, both);
}

define(JSON, "stringify", stringify);
define(JSON, "parse", parse);
