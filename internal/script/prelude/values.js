// What the encoder asks about values that are leaving the workflow.

/** @param {string} message */
export function typeError(message) {
  return new TypeError(message);
}

/**
 * Gives a Set as an array and a Map as an object, or undefined for a Map with a key that is not a string.
 * @param {Set<unknown> | Map<unknown, unknown>} collection
 */
export function plain(collection) {
  if (collection instanceof Set) return [...collection];
  const pairs = [...collection];
  return pairs.every(([key]) => typeof key === "string") ? Object.fromEntries(pairs) : undefined;
}

/**
 * Names the class of an object with no enumerable member, if it may hold data elsewhere.
 * @param {any} object
 * @param {boolean} hasPrivateFields
 * @returns {string | undefined}
 */
export function hiddenClass(object, hasPrivateFields) {
  let prototype = Object.getPrototypeOf(object);
  if (prototype === Object.prototype || prototype === null) return undefined;
  const tag = object[Symbol.toStringTag];
  if (typeof tag === "string") return tag;
  let hides = hasPrivateFields || Reflect.ownKeys(object).length > 0;
  for (; !hides && prototype !== Object.prototype && prototype !== null; prototype = Object.getPrototypeOf(prototype)) {
    hides = Object.values(Object.getOwnPropertyDescriptors(prototype)).some((member) => member.get !== undefined);
  }
  return hides ? `${object.constructor?.name}` : undefined;
}
