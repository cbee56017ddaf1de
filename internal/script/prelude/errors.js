// The errors that workflow code is given, and how an uncaught one ends the run.

import { host } from "./host.js";

export class DuplicateKeyError extends Error {}
class TaskFailedError extends Error {}
class WorkflowFailedError extends Error {}

for (const type of [DuplicateKeyError, TaskFailedError, WorkflowFailedError]) {
  Object.defineProperty(type.prototype, "name", { value: type.name, writable: true, configurable: true });
}

/** What continueAsNew throws to stop its caller. */
export const stop = {};

/** These bound what a run's error keeps of the thrown value, since lists show it. */
const MAX_CAUSES = 5;
const MAX_DATA_LENGTH = 32 * 1024;

/** @type {Record<string, string | undefined>} What to do in place of using a global of Node's. */
const INSTEAD = {
  "'process' is not defined": "pass settings in the run's input, or read them in a task",
  "'require' is not defined": "bundle the code into the source, or move it into a task",
  "'Buffer' is not defined": "use TextEncoder, btoa and atob",
  "'setImmediate' is not defined": "use queueMicrotask or setTimeout",
};

/** @type {WeakMap<object, {id: number, type: string}>} The failed command behind an error. */
const commands = new WeakMap();

/**
 * Gives the lines of an error's stack that are in the workflow's source.
 * @param {{stack?: unknown} | undefined} error
 */
export function userFrames(error) {
  const stack = error?.stack;
  if (typeof stack !== "string") return "";
  return stack.split("\n").filter((line) => /[( ]workflow\.js\b/.test(line)).join("\n");
}

/** @typedef {{data?: object, cause?: Details & {type: string, message: string}}} Details */

/**
 * Makes an error with the cause and data of one that a child threw.
 * @param {new (message: string, options?: ErrorOptions) => Error} Class
 * @param {string} message
 * @param {Details} [details]
 * @returns {Error}
 */
function revive(Class, message, { data, cause } = {}) {
  const options = cause && { cause: Object.assign(revive(Error, cause.message, cause), { name: cause.type }) };
  return Object.assign(new Class(message, options), data && { data });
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
 * @param {Details} [details] of a child's error
 */
export function failure(
  id, kind, name, ordinal, key, type, message, status, body, childRunId, frames, mapSite, details,
) {
  const identity = key === "" ? { ordinal } : { key };
  let error;
  if (kind === "call") {
    error = Object.assign(new TaskFailedError(message), { errorType: type, taskName: name }, identity);
    if (status !== 0) Object.assign(error, { status });
    if (body !== undefined) Object.assign(error, { body });
  } else if (kind === "child") {
    const members = { errorType: type, workflowName: name, ...identity, childRunId };
    error = Object.assign(revive(WorkflowFailedError, message, details), members);
  } else {
    error = Object.assign(new Error(message), { name: type });
  }
  error.stack = frames || userFrames(mapSite);
  commands.set(error, { id, type });
  return error;
}

/**
 * Gives a type and a message for whatever was thrown. Neither shows another member of an object, which may be a secret.
 * @param {any} thrown
 * @returns {{type: string, message: string}}
 */
function describe(thrown) {
  if (Object(thrown) !== thrown) return { type: "Error", message: String(thrown) };
  const { name, message } = thrown;
  return {
    type: commands.get(thrown)?.type ?? (typeof name === "string" && name !== "" ? name : "Error"),
    message: typeof message === "string" ? message : "the workflow threw an object with no message; throw an Error",
  };
}

/**
 * Lists the members of a thrown value that its type, message, stack and cause do not already give.
 * @param {any} thrown
 * @returns {[string, unknown][]}
 */
function ownMembers(thrown) {
  if (Object(thrown) !== thrown) return [];
  const members = { ...thrown };
  if (thrown instanceof AggregateError) members.errors = thrown.errors;
  if (thrown instanceof WorkflowFailedError) { // It stands for the child's error, however many parents pass it on.
    delete members.data;
    Object.assign(members, Reflect.get(thrown, "data"));
  }
  const given = ["name", "message", "stack", "cause"];
  return Object.entries(members).filter(([name, value]) => {
    return !given.includes(name) && value !== undefined && typeof value !== "function";
  });
}

/**
 * Gives the data and the cause of a thrown value, each as a member of a JSON object.
 * @param {any} thrown
 * @param {unknown[]} outer the errors that it is the cause of
 * @param {number} room for data
 * @returns {string[]}
 */
function details(thrown, outer, room) {
  const data = [];
  for (const [name, value] of ownMembers(thrown)) {
    let member = `${host.show(name)}:${host.show(value)}`;
    if (member.length > room) member = `${host.show(name)}:"(a value that is too large to keep)"`;
    if (room > 0) data.push(member);
    room -= member.length;
  }
  const found = data.length === 0 ? [] : [`"data":{${data}}`];
  const cause = thrown?.cause;
  const chain = [...outer, thrown];
  if (cause !== undefined && cause !== null && outer.length < MAX_CAUSES && !chain.includes(cause)) {
    const { type, message } = describe(cause);
    const head = [`"type":${host.show(type)}`, `"message":${host.show(message)}`];
    found.push(`"cause":{${[...head, ...details(cause, chain, room)]}}`);
  }
  return found;
}

/**
 * Gives the ID of the failed command that a thrown value, or one of its causes, is the error of; else 0.
 * @param {any} thrown
 */
function commandBehind(thrown) {
  for (let depth = 0; depth <= MAX_CAUSES && Object(thrown) === thrown; depth++) {
    const command = commands.get(thrown);
    if (command !== undefined) return command.id;
    thrown = Object.getOwnPropertyDescriptor(thrown, "cause")?.value;
  }
  return 0;
}

/**
 * Gives the type and the message of a thrown value, and the failed command behind it.
 * @param {any} thrown
 * @returns {[type?: string, message?: string, command?: number]} nothing for continueAsNew's stop
 */
export function gist(thrown) {
  if (thrown === stop) return [];
  try {
    const { type, message } = describe(thrown);
    return [type, message, commandBehind(thrown)];
  } catch {
    return ["Error", "the item threw a value that cannot be read", 0];
  }
}

/**
 * Fails the run with what nothing caught.
 * @param {any} thrown
 */
export function uncaught(thrown) {
  report(thrown, host.fail);
}

/**
 * Describes a thrown value to the Go side.
 * @param {any} thrown
 * @param {(type: string, message: string, stack: string, command: number, details: string) => void} to
 */
export function report(thrown, to) {
  if (thrown === stop) return;
  try {
    let { type, message } = describe(thrown);
    let frames = userFrames(thrown);
    const fromAny = type === "AggregateError" && message === "" && thrown.errors?.length > 0;
    if (fromAny && frames === "") {
      // Promise.any gives its error no message, and no stack unless code has awaited it.
      const last = thrown.errors[thrown.errors.length - 1];
      const reason = describe(last);
      message = `all were rejected, the last with ${reason.type}: ${reason.message}`;
      frames = userFrames(last);
    }
    if (fromAny && thrown.errors.every((/** @type {any} */ e) => e?.name === "CancelledError")) type = "CancelledError";
    if (type === "ReferenceError" && Object.hasOwn(INSTEAD, message)) message += `; ${INSTEAD[message]}`;
    let more = "";
    try {
      more = `${details(thrown, [], MAX_DATA_LENGTH)}`;
    } catch {
      // A getter threw, or memory is short. The type and the message matter most.
    }
    to(type, message, frames, commandBehind(thrown), `{${more}}`);
  } catch {
    to("Error", "the workflow threw a value that cannot be read; throw an Error", "", 0, "{}");
  }
}
