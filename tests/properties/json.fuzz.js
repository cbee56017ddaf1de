import assert from "node:assert/strict";
import { jsonText, parseJson, RawJson, stringifyJson } from "@satay/client";
import fc from "fast-check";
import { damagedTexts, fuzz, jsonTexts } from "./fuzz.js";

/** The value as JSON.parse would have it. */
function rounded(value) {
  if (typeof value === "bigint") {
    assert.ok(!Number.isSafeInteger(Number(value)));
    return Number(value);
  }
  if (typeof value !== "object" || value === null) return value;
  assert.ok([Array.prototype, Object.prototype].includes(Object.getPrototypeOf(value)));
  if (Array.isArray(value)) return value.map(rounded);
  return Object.fromEntries(Object.entries(value).map(([name, member]) => [name, rounded(member)]));
}

const agreesWithTheBuiltIn = {
  given: [fc.oneof(jsonTexts, damagedTexts)],
  examples: [[""], ["[1,]"], ["1 2"], ["\ufeff1"], ["01"], ["1."], ['"\t"'], ["/**/1"]],
  holds(text) {
    let want;
    try {
      want = JSON.parse(text);
    } catch {
      return assert.throws(() => parseJson(text), SyntaxError);
    }
    assert.deepEqual(rounded(parseJson(text)), want);
  },
};

const keepsTheTextOfAMember = {
  given: [jsonTexts, jsonTexts],
  holds(first, last) {
    const items = parseJson(`[${first},${last}]`);
    assert.deepEqual([jsonText(items, 0), jsonText(items, 1)], [first.trim(), last.trim()]);
    assert.equal(jsonText(parseJson(`{"a":${first},"a":${last}}`), "a"), last.trim());
  },
};

const writesWhatItReads = {
  given: [fc.jsonValue({ stringUnit: "binary" }), fc.bigInt(), jsonTexts],
  holds(value, integer, text) {
    const written = stringifyJson([integer, value, { raw: new RawJson(text) }]);
    assert.equal(written, `[${integer},${JSON.stringify(value)},{"raw":${text}}]`);
    assert.equal(BigInt(parseJson(written)[0]), integer);
  },
};

await fuzz(agreesWithTheBuiltIn, keepsTheTextOfAMember, writesWhatItReads);
