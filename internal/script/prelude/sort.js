// Sorting with a comparator, with Node's results.
//
// Much code has a comparator that never gives 0, such as (a, b) => a.n > b.n ? 1 : -1. The language then leaves the
// order of equal items open, and the engine's own differs from Node's. Node only ever asks whether a later item goes
// before an earlier one, so any sort that asks the same gives the same order.

import { define } from "./globals.js";
import { host } from "./host.js";

/** @typedef {(later: unknown, earlier: unknown) => number} Comparator */

/**
 * Sorts in place. As the language says, undefined goes last without being compared, and holes go after that.
 * @param {any} array
 * @param {Comparator} compare
 */
function sortBy(array, compare) {
  const { length } = array, items = [];
  let present = 0;
  for (let i = 0; i < length; i++) {
    if (!(i in array)) continue;
    const item = array[i];
    if (item !== undefined) items.push(item);
    present++;
  }
  const sorted = host.sort(items, compare);
  for (let i = 0; i < present; i++) array[i] = sorted[i];
  for (let i = present; i < length; i++) delete array[i];
  return array;
}

/**
 * @param {any} prototype
 * @param {Function} copy
 * @param {(compare: Comparator) => Comparator} adapt
 */
function install(prototype, copy, adapt) {
  const { sort: engineSort, toSorted: engineToSorted } = prototype;
  define(prototype, "sort", /** @this {unknown} */ function sort(/** @type {Comparator} */ compare) {
    return typeof compare === "function" ? sortBy(this, adapt(compare)) : engineSort.call(this, compare);
  });
  define(prototype, "toSorted", /** @this {unknown} */ function toSorted(/** @type {Comparator} */ compare) {
    return typeof compare === "function" ? sortBy(copy.call(this), adapt(compare)) : engineToSorted.call(this, compare);
  });
}

install(Array.prototype, Array.prototype.toSpliced, (compare) => compare);
// Of a typed array, Node asks the other way round: whether the earlier item goes after the later one.
const typed = Object.getPrototypeOf(Uint8Array.prototype);
install(typed, typed.slice, (compare) => (later, earlier) => -compare(earlier, later));
