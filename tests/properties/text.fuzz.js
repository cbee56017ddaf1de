import assert from "node:assert/strict";
import fc from "fast-check";
import { instant } from "../../studio/src/lib/format.ts";
import { eventParts, sourceTokens, typedLabels } from "../../studio/src/lib/lines.ts";
import { here, href } from "../../studio/src/lib/route.ts";
import { fuzz, madeOf } from "./fuzz.js";

const inAddress = madeOf(..."/?#%&=+ .aé\n", "%2F", "%E0", "%ED%A0%80");
const visit = (address) => (globalThis.location = new URL(address, "http://satay.invalid/"));

const anAddressIsReadAsItWasWritten = {
  given: [fc.array(inAddress.filter(Boolean)), fc.dictionary(inAddress, inAddress), inAddress],
  holds(path, query, typed) {
    visit(href(path, query));
    assert.equal(here({}), href(path, query));

    visit(`#${typed}`);
    const tidied = here({});
    visit(tidied);
    assert.equal(here({}), tidied);
  },
};

const labelsAreSplitAtTheFirstColon = {
  given: [fc.array(madeOf(..."ab: \t\r\u2028", "__proto__:").filter((line) => !line.includes("\n")), { maxLength: 3 })],
  examples: [[["a:b\u2028"]]],
  holds(lines) {
    const pairs = lines.filter((line) => line.trim()).map((line) => {
      const colon = line.indexOf(":");
      return [line.slice(0, Math.max(colon, 0)).trim(), line.slice(colon + 1).trim()];
    });
    const names = new Set(pairs.map(([name]) => name));
    const read = () => typedLabels(lines.join("\n"));
    if (names.has("") || names.size < pairs.length) assert.throws(read, /name:value|twice/);
    else assert.deepEqual(read(), Object.fromEntries(pairs));
  },
};

const aTimeKeepsItsMicroseconds = {
  given: [fc.nat(2 ** 31 - 1), fc.nat(999_999)],
  holds(seconds, micros) {
    const fraction = `.${String(micros).padStart(6, "0")}`.replace(/\.?0*$/, "");
    const time = new Date(seconds * 1000).toISOString().replace(".000", fraction);
    assert.ok(Math.abs(instant(time) - (seconds * 1000 + micros / 1000)) < 0.0005, time);
  },
};

const aTimelinesLineGivesItsParts = {
  given: [fc.constantFrom("", "    ", "⚡ "), fc.nat().map(String), madeOf(..."a=1 ⚡\u2028", "  ")],
  holds(mark, seq, summary) {
    const [time, type, words] = ["2026-01-01T00:00:00+00:00", "TaskFailed", summary && `task=${summary}`];
    assert.deepEqual(eventParts(`${mark}${seq}  ${time}  ${type}${words && "  "}${words}`), { seq, time, type, words });
  },
};

const colouringLosesNothing = {
  given: [madeOf(..."\"'`\\/* .1a$", "await", "//", "/*", "*/")],
  holds: (line) => assert.equal(sourceTokens(line).map(({ text }) => text).join(""), line),
};

await fuzz(
  anAddressIsReadAsItWasWritten, labelsAreSplitAtTheFirstColon, aTimeKeepsItsMicroseconds, aTimelinesLineGivesItsParts,
  colouringLosesNothing,
);
