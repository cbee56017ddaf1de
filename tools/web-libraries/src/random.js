const MOST_BYTES = 65536;

/**
 * crypto.getRandomValues. Each four bytes take one number from the run's stream.
 * @param {ArrayBufferView} array
 */
export function getRandomValues(array) {
  const refusal = (/** @type {string} */ message, /** @type {string} */ name) =>
    new (platform.part("exception").DOMException)(message, name);
  if (!ArrayBuffer.isView(array) || !/Int|Uint/.test(array[Symbol.toStringTag])) {
    throw refusal("The data argument must be an integer-type TypedArray", "TypeMismatchError");
  }
  if (array.byteLength > MOST_BYTES) throw refusal("The requested length exceeds 65,536 bytes", "QuotaExceededError");
  const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
  for (let i = 0, word = 0; i < bytes.length; i++, word >>>= 8) {
    if (i % 4 === 0) word = platform.host.random() * 2 ** 32;
    bytes[i] = word;
  }
  return array;
}
