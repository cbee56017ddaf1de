import { argv } from "node:process";
import fc from "fast-check";

const CASES_PER_ROUND = 300;
const [seed, milliseconds] = argv.slice(2).map(Number);

/**
 * Checks properties in rounds, until the time is up. Each is `{ given, holds, examples }`: the arbitraries of its
 * arguments, a function that throws if it is broken, and lists of arguments that are always tried.
 */
export async function fuzz(...properties) {
  const end = performance.now() + milliseconds;
  let rounds = 0;
  do {
    for (const { given, holds, examples = [] } of properties) {
      const property = fc.asyncProperty(...given, async (...values) => void (await holds(...values)));
      await fc.assert(property, { seed: seed + rounds, numRuns: CASES_PER_ROUND, examples });
    }
    rounds++;
  } while (performance.now() < end);
  console.log(`${rounds * CASES_PER_ROUND * properties.length} cases`);
}

/** Text that is made of the given pieces, and now and then of any character. */
export const madeOf = (...pieces) => fc.string({
  unit: fc.oneof({ weight: 9, arbitrary: fc.constantFrom(...pieces) }, fc.string({ unit: "binary", maxLength: 1 })),
});

const joined = (...parts) => fc.tuple(...parts).map((texts) => texts.join(""));
const space = fc.constantFrom("", "", "", " ", "\t", "\r\n");

const string = fc.oneof(
  fc.constantFrom("a", "b", "0", "1", "", "__proto__", "toJSON", "a/b", "\\u0061"),
  fc.string({ unit: fc.constantFrom(..."a1/{]:, é🙂\u2028\u007f", '\\"', "\\\\", "\\/", "\\n", "\\u0000", "\\udc59") }),
).map((text) => `"${text}"`);

const number = fc.oneof(
  fc.constantFrom("-0", "135.0", "1e999", "9007199254740991", "9007199254740992", "-9007199254740993"),
  fc.stringMatching(/^-?(0|[1-9]\d{0,24})(\.\d{1,3})?([eE][-+]?\d{1,2})?$/),
);

/** JSON text as anyone may write it: with any spacing and escapes, long numbers, and names that repeat. */
export const jsonTexts = fc.letrec((tie) => {
  const list = (open, item, close) => joined(fc.array(item, { maxLength: 4 }), space).map((s) => open + s + close);
  return {
    value: joined(space, fc.oneof(
      { maxDepth: 4 },
      fc.oneof(string, number, fc.constantFrom("true", "false", "null")),
      list("[", tie("value"), "]"),
      list("{", joined(space, string, space, fc.constant(":"), tie("value")), "}"),
    ), space),
  };
}).value;

/** JSON text with a part of it replaced, which mostly breaks it. */
export const damagedTexts = fc
  .tuple(jsonTexts, fc.nat(), fc.nat(2), madeOf(...'{}[]:,"\\/*-+.eE0u\n\t\v\f\0\u00a0\ufeff\u2028', "//", "NaN"))
  .map(([text, place, lost, added]) => {
    const at = place % (text.length + 1);
    return text.slice(0, at) + added.slice(0, 2) + text.slice(at + lost);
  });
