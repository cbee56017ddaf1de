// ctx.sendEvent. Runs of engine version 1 do not get it, so that their ctx stays as it was.

import { emit } from "./commands.js";
import { ctx } from "./main.js";
import { checkKey, checkOptions, checkSeconds, checkText } from "./options.js";

/**
 * @param {unknown} type
 * @param {unknown} [given]
 */
function sendEvent(type, given) {
  const name = checkText("the event type of sendEvent", type);
  const options = checkOptions("sendEvent", given, ["key", "payload", "runId", "ttl", "shield"]);
  const key = options.key === undefined ? "" : checkKey("sendEvent", options.key);
  const runId = options.runId === undefined ? "" : checkText("the runId of sendEvent", options.runId);
  const ttl = options.ttl === undefined ? undefined : checkSeconds("the ttl of sendEvent", options.ttl);
  return emit("send", name, key, options.payload ?? {}, { ...options, detach: true }, ttl, undefined, undefined, runId);
}

Object.assign(ctx, { sendEvent });
