// The errors that workflow code is given, and how an uncaught one ends the run.

import { host } from "./host.js";
import { define } from "./values.js";

export class DuplicateKeyError extends Error {}
export class TaskFailedError extends Error {}
export class WorkflowFailedError extends Error {}

for (const type of [DuplicateKeyError, TaskFailedError, WorkflowFailedError]) {
  define(type.prototype, "name", type.name);
}

/** @type {WeakMap<object, {id: number, type: string, message: string}>} The failed command behind an error. */
export const causes = new WeakMap();

/**
 * Gives the lines of an error's stack that are in the workflow's source.
 * @param {{stack?: unknown} | undefined} error
 */
export function userFrames(error) {
  const stack = error?.stack;
  if (typeof stack !== "string") return "";
  return stack.split("\n").filter((line) => /[( ]workflow\.js\b/.test(line)).join("\n");
}

/**
 * Gives a type and a message for whatever was thrown. It shows no other member of an object, which may be a secret.
 * @param {any} thrown
 * @returns {{type: string, message: string}}
 */
function describe(thrown) {
  if (Object(thrown) !== thrown) return { type: "Error", message: String(thrown) };
  const { name, message } = thrown;
  return {
    type: typeof name === "string" && name !== "" ? name : "Error",
    message: typeof message === "string" ? message : "the workflow threw an object with no message; throw an Error",
  };
}

/**
 * Fails the run with what nothing caught.
 * @param {any} thrown
 */
export function uncaught(thrown) {
  try {
    const cause = causes.get(thrown);
    const { type, message } = cause ?? describe(thrown);
    host.fail(type, message, userFrames(thrown), cause?.id ?? 0);
  } catch {
    host.fail("Error", "the workflow threw a value that cannot be read; throw an Error", "", 0);
  }
}
