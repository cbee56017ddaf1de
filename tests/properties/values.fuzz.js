import assert from "node:assert/strict";
import fc from "fast-check";
import { differences, layOut, pretty, typedJson } from "../../studio/src/lib/values.ts";
import { damagedTexts, fuzz, jsonTexts } from "./fuzz.js";

/** The tokens of JSON text, with each string in one spelling. */
const tokens = (text) => text.match(/"(?:\\.|[^"\\])*"|[\w.+-]+|\S/gs)
  .map((token) => (token.startsWith('"') ? JSON.stringify(JSON.parse(token)) : token));

const layingOutChangesOnlySpacing = {
  given: [jsonTexts, fc.integer({ min: 1, max: 8 })],
  examples: [["[]", 1], ["[[1],2]", 2]],
  holds(text, most) {
    assert.deepEqual(tokens(pretty(text)), tokens(text));
    const plain = JSON.stringify(JSON.parse(text), null, 2);
    assert.equal(pretty(plain), plain);
    assert.deepEqual(layOut(text, most), layOut(text).slice(0, most));
  },
};

const differencesAreMarkedAndNothingElse = {
  given: [jsonTexts, jsonTexts],
  examples: [['{"a":1,"a":2}', "1"]],
  holds(...texts) {
    const marked = (a, b) => differences(layOut(a), layOut(b)).includes(true);
    const [a, b] = texts.map((text) => JSON.stringify(JSON.parse(text)));
    assert.ok(!marked(texts[0], pretty(texts[0])));
    (marked(a, b) || marked(b, a) ? assert.notDeepEqual : assert.deepEqual)(JSON.parse(a), JSON.parse(b));
  },
};

const whatIsTypedIsSentOrRefused = {
  given: [fc.oneof(jsonTexts, damagedTexts)],
  holds(text) {
    const sent = text.trim() || "null";
    try {
      JSON.parse(sent);
    } catch {
      return assert.throws(() => typedJson("input", text), /The input is not JSON/);
    }
    assert.equal(typedJson("input", text).text, sent);
  },
};

await fuzz(layingOutChangesOnlySpacing, differencesAreMarkedAndNothingElse, whatIsTypedIsSentOrRefused);
