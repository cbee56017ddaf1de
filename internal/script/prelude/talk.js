// ctx.setState, emit, setLabels and onEvent. Runs of engine version 1 do not get them: their ctx must stay as it was.

import { emit as command, made } from "./commands.js";
import { report } from "./errors.js";
import { host } from "./host.js";
import { ctx } from "./main.js";
import { checkKey, checkLabels, checkOptions, checkText, NO_OPTIONS } from "./options.js";

/** @type {Set<string>} The types and keys that have a handler. */
const handled = new Set();

/** @param {unknown} value */
function setState(value) {
  host.note("state", "", value);
}

/**
 * @param {unknown} type
 * @param {unknown} [value]
 */
function emit(type, value) {
  host.note("emit", checkText("the type of emit", type), value);
}

/** @param {unknown} labels */
function setLabels(labels) {
  host.note("labels", "", checkLabels("setLabels", labels));
}

/**
 * @param {number} wait the command that took the event
 * @param {(payload: unknown) => unknown} handler
 * @param {unknown} payload
 */
async function handle(wait, handler, payload) {
  try {
    host.reply(wait, await handler(payload));
  } catch (error) {
    report(error, (...parts) => host.replyError(...parts, wait));
  }
}

/**
 * Hands events to a handler, one at a time, until the function has ended or the run is being cancelled.
 * @param {string} type
 * @param {string} key
 * @param {(payload: unknown) => unknown} handler
 */
async function listen(type, key, handler) {
  while (host.mayListen()) {
    const event = command("wait", type, key, type, NO_OPTIONS);
    const wait = made.commands;
    host.noteListener(wait);
    let payload;
    try {
      payload = await event;
    } catch {
      host.noteRejected(handler, event); // Only a cancel, or the function's end, rejects a wait.
      return;
    }
    const handling = handle(wait, handler, payload);
    host.noteHandler(wait, handling);
    await handling;
  }
}

/**
 * @param {unknown} type
 * @param {any} handler
 * @param {unknown} [given]
 */
function onEvent(type, handler, given) {
  const name = checkText("the event type of onEvent", type);
  if (typeof handler !== "function") throw new TypeError("onEvent takes an event type and a function");
  const options = checkOptions("onEvent", given, ["key"]);
  const key = options.key === undefined ? "" : checkKey("onEvent", options.key);
  if (handled.has(`${name}\0${key}`)) throw new TypeError(`the event type "${name}" already has a handler in this run`);
  handled.add(`${name}\0${key}`);
  void listen(name, key, handler);
}

Object.assign(ctx, { setState, emit, setLabels, onEvent });
