import { latin1fromString, latin1toString } from "@exodus/bytes/single-byte.js";

/**
 * @param {unknown[]} args
 * @param {(text: string) => string} convert
 */
function converted(args, convert) {
  if (args.length === 0) throw new TypeError('The "input" argument must be specified');
  const text = `${args[0]}`;
  try {
    return convert(text);
  } catch (error) {
    if (error instanceof InternalError) throw error; // The run is out of memory.
    throw new (platform.part("exception").DOMException)("Invalid character", "InvalidCharacterError");
  }
}

/** @param {unknown[]} args */
export function atob(...args) {
  return converted(args, (text) => latin1toString(Uint8Array.fromBase64(text)));
}

/** @param {unknown[]} args */
export function btoa(...args) {
  return converted(args, (text) => latin1fromString(text).toBase64());
}
