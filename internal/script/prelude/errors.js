// The errors that workflow code is given, and how an uncaught one ends the run.

import { host } from "./host.js";

export class DuplicateKeyError extends Error {}
class TaskFailedError extends Error {}
class WorkflowFailedError extends Error {}

for (const type of [DuplicateKeyError, TaskFailedError, WorkflowFailedError]) {
  Object.defineProperty(type.prototype, "name", { value: type.name, writable: true, configurable: true });
}

/** @type {WeakMap<object, {id: number, type: string, message: string}>} The failed command behind an error. */
const causes = new WeakMap();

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
 * Makes the error that a failed command rejects with.
 * @param {number} id
 * @param {string} kind
 * @param {string} name
 * @param {number} ordinal
 * @param {string} key
 * @param {string} type
 * @param {string} message
 * @param {number} status
 * @param {unknown} body
 * @param {string} childRunId
 * @param {string} frames of the code that made the command; none if a map called the task itself
 * @param {Error | undefined} mapSite
 */
export function failure(id, kind, name, ordinal, key, type, message, status, body, childRunId, frames, mapSite) {
  const identity = key === "" ? { ordinal } : { key };
  let error;
  if (kind === "call") {
    error = Object.assign(new TaskFailedError(message), { errorType: type, taskName: name }, identity);
    if (status !== 0) Object.assign(error, { status });
    if (body !== undefined) Object.assign(error, { body });
  } else if (kind === "child") {
    const members = { errorType: type, workflowName: name, ...identity, childRunId };
    error = Object.assign(new WorkflowFailedError(message), members);
  } else {
    error = Object.assign(new Error(message), { name: type });
  }
  error.stack = frames || userFrames(mapSite);
  causes.set(error, { id, type, message });
  return error;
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
    const frames = userFrames(thrown);
    if (type === "AggregateError" && message === "" && frames === "" && thrown.errors?.length > 0) {
      // Promise.any gives its error neither a message nor a stack.
      const last = thrown.errors[thrown.errors.length - 1];
      const reason = causes.get(last) ?? describe(last);
      host.fail(type, `all were rejected, the last with ${reason.type}: ${reason.message}`, userFrames(last), 0);
      return;
    }
    host.fail(type, message, frames, cause?.id ?? 0);
  } catch {
    host.fail("Error", "the workflow threw a value that cannot be read; throw an Error", "", 0);
  }
}
