import { setMultibyte } from "../node_modules/@exodus/bytes/fallback/encoding.js";

export { TextDecoder, TextEncoder } from "@exodus/bytes/encoding-lite.js";
export { percentEncodeAfterEncoding } from "@exodus/bytes/whatwg.js";

// The tables for Chinese, Japanese and Korean are many times the size of all the rest.
setMultibyte((/** @type {unknown[]} */ ...args) => platform.part("multibyte").createMultibyteDecoder(...args));
