import assert from "node:assert/strict";
import { jsonText } from "@satay/client";
import fc from "fast-check";
import { refusal } from "../../clients/typescript/src/errors.ts";
import { decodeEvent, follow } from "../../clients/typescript/src/stream.ts";
import { damagedTexts, fuzz, jsonTexts, madeOf } from "./fuzz.js";

// The pause before each new connection would take all of the time.
const realTimeout = setTimeout;
globalThis.setTimeout = (wake, ms) => (ms <= 5000 ? void setImmediate(wake) : realTimeout(wake, ms));

function answer(bytes, sizes) {
  const body = new ReadableStream({
    start(controller) {
      for (let at = 0, i = 0; at < bytes.length; i++) {
        controller.enqueue(bytes.subarray(at, (at += sizes[i % sizes.length])));
      }
      controller.close();
    },
  });
  return new Response(body, { headers: { "Content-Type": "text/event-stream" } });
}

const givesEachEventOnceHoweverItIsCut = {
  given: [
    fc.array(fc.tuple(jsonTexts, fc.constantFrom("", ": alive\n\n")), { minLength: 1, maxLength: 4 }),
    fc.constantFrom("\n", "\r\n"),
    fc.array(fc.integer({ min: 1, max: 200 }), { minLength: 1 }),
    fc.array(fc.nat(), { maxLength: 3 }),
  ],
  async holds(events, newline, sizes, breaks) {
    const payloads = events.map(([text]) => text.replaceAll("\r\n", "").trim());
    const messages = events.map(([, comment], i) => {
      const type = i === events.length - 1 ? "WorkflowCompleted" : "TaskCompleted";
      return `${comment}id: ${i + 1}\ndata: {"seq":${i + 1},"type":"${type}","payload":${payloads[i]}}\n\n`;
    });
    let connections = 0;
    const fetch = async ({ headers }) => {
      const rest = messages.slice(Number(headers.get("Last-Event-ID"))).join("").replaceAll("\n", newline);
      const bytes = new TextEncoder().encode(rest);
      if (connections > breaks.length) return new Response(null, { status: 410 });
      const end = breaks[connections++];
      return answer(end === undefined ? bytes : bytes.subarray(0, end % bytes.length), sizes);
    };

    const got = [];
    const request = new Request("http://satay.invalid/");
    for await (const event of follow({ fetch, retryFor: 60, timeout: 60 }, request, decodeEvent)) {
      got.push(jsonText(event, "payload"));
    }

    assert.deepEqual(got, payloads);
  },
};

const makesAnErrorOfAnyRefusal = {
  given: [fc.oneof(jsonTexts, damagedTexts), madeOf(..."019-.e ", "Infinity").filter((s) => /^[ -~]*$/.test(s))],
  examples: [["{}", "Infinity"], ["{}", "-1"]],
  holds(text, after) {
    const response = new Response(null, { status: 503, headers: { "Retry-After": after } });
    for (const body of [text, `{"code":${text},"detail":"d"}`]) {
      const { code, retryAfter } = refusal(response, body);
      assert.ok(code === "HTTPError" || code === JSON.parse(body).code && typeof code === "string");
      assert.ok(retryAfter >= 0 && retryAfter < Infinity, `${retryAfter} is no number of seconds`);
      if (/^\d+$/.test(after)) assert.equal(retryAfter, Number(after));
    }
  },
};

await fuzz(givesEachEventOnceHoweverItIsCut, makesAnErrorOfAnyRefusal);
