// ctx.map: a keyed fan-out of bounded width.

import { scope } from "./commands.js";
import { DuplicateKeyError, gist } from "./errors.js";
import { host } from "./host.js";
import { checkKey, checkOptions, MAP } from "./options.js";

const DEFAULT_CONCURRENCY = 8;

let nextOrdinal = 0;

/**
 * Copies the items, so that changing the collection later changes nothing, and checks every key.
 * @param {any} items
 * @param {(item: unknown, index: number) => unknown} keyOf
 */
function keyItems(items, keyOf) {
  if (typeof items !== "object" || typeof items?.[Symbol.iterator] !== "function") {
    const got = items === null ? "null" : typeof items;
    throw new TypeError(`map(fn, items, {key}) takes an array of items, and was given ${got}`);
  }
  const list = [];
  for (const item of items) host.checkItems(list.push(item));
  const seen = new Set();
  return list.map((item, index) => {
    const key = keyOf(item, index);
    const text = checkKey(`map item ${index}`, key);
    if (seen.has(text)) {
      throw new DuplicateKeyError(`map item ${index} repeats the key "${text}"; give each item a key of its own`);
    }
    seen.add(text);
    return { item, key };
  });
}

/**
 * @param {unknown} fn
 * @param {unknown} items
 * @param {unknown} [given]
 * @returns {Promise<unknown[]>}
 */
export function map(fn, items, given) {
  if (typeof fn !== "function") {
    throw new TypeError("map(fn, items, {key}) takes a task, a workflow or a function as its first argument");
  }
  const options = checkOptions("map", given, ["key", "concurrency", "collect", "shield"]);
  const { key: keyOf, concurrency = DEFAULT_CONCURRENCY, collect, shield } = options;
  if (typeof keyOf !== "function") {
    throw new TypeError("map needs the option key, a function that names each item, such as {key: (item) => item.id}");
  }
  if (concurrency < 1 || !(Number.isInteger(concurrency) || concurrency === Infinity)) {
    throw new TypeError("the concurrency of map must be a whole number, at least 1");
  }
  const entries = keyItems(items, keyOf);
  const self = { ordinal: nextOrdinal++, site: new Error() };
  const enclosingItem = host.item();
  // An inner map's ordinal depends on the order in which the outer items got to it, which a fork may change.
  const itemPrefix = enclosingItem ? `${enclosingItem}/` : `${self.ordinal}:`;
  const tallied = host.beginMap(self.ordinal, entries.length);

  return new Promise((resolve, reject) => {
    /** @type {unknown[]} */
    const results = entries.map(() => undefined);
    /** @type {{error: unknown} | undefined} */
    let failure;
    let started = 0;
    let running = 0;

    /** @type {(index: number, error: unknown) => void} */
    const fail = (index, error) => {
      host.itemFailed(`${itemPrefix}${entries[index].key}`);
      if (tallied) host.tallyEnd(self.ordinal, index, ...gist(error));
      if (collect) results[index] = error;
      else failure ??= { error };
    };

    /** @param {number} index */
    const start = (index) => {
      const { item, key } = entries[index];
      const outer = scope.map;
      scope.map = self;
      host.enterItem(`${itemPrefix}${key}`, enclosingItem, self.ordinal);
      try {
        const result = fn(item, shield ? { key, shield, [MAP]: self.ordinal } : { key, [MAP]: self.ordinal });
        const succeeded = (/** @type {unknown} */ value) => {
          results[index] = value;
          if (tallied) host.tallyEnd(self.ordinal, index);
          running--;
          advance();
        };
        const failed = (/** @type {unknown} */ error) => {
          fail(index, error);
          running--;
          advance();
        };
        // Binding shows the Go side that the item is working for this map.
        Promise.resolve(result).then(succeeded.bind(resolve), failed);
        running++;
      } catch (error) {
        fail(index, error);
      }
      scope.map = outer;
    };

    const advance = () => {
      while (failure === undefined && running < concurrency && started < entries.length) start(started++);
      host.enterItem(enclosingItem);
      if (running > 0) return;
      if (failure === undefined) resolve(results);
      else reject(failure.error);
    };

    advance();
  });
}
