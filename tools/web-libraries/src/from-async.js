/**
 * Array.fromAsync.
 * @this {unknown}
 * @param {any} items
 * @param {(item: unknown, index: number) => unknown} [map]
 * @param {unknown} [thisArg]
 */
export async function fromAsync(items, map, thisArg) {
  if (map !== undefined && typeof map !== "function") throw new TypeError("the second argument is not a function");
  const iterable = items[Symbol.asyncIterator] ?? items[Symbol.iterator];
  const result = Array.of.call(this);
  let length = 0;
  for await (const item of iterable ? items : Array.prototype.values.call(items)) {
    result[length] = map ? await map.call(thisArg, item, length) : item;
    length++;
  }
  result.length = length;
  return result;
}
