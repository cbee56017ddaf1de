// The methods of console that are seldom used.

const { log, now } = platform.host;

/** @type {Map<string, number>} */
const counts = new Map();
/** @type {Map<string, number>} */
const starts = new Map();

/**
 * @param {unknown} holds
 * @param {unknown[]} args
 */
export function assert(holds, ...args) {
  if (holds) return;
  log("warn", typeof args[0] === "string" ? `Assertion failed: ${args.shift()}` : "Assertion failed", ...args);
}

export function count(label = "default") {
  const name = `${label}`;
  counts.set(name, (counts.get(name) ?? 0) + 1);
  log("info", `${name}: ${counts.get(name)}`);
}

export function countReset(label = "default") {
  if (!counts.delete(`${label}`)) log("warn", `Count for '${label}' does not exist`);
}

export function time(label = "default") {
  if (starts.has(`${label}`)) log("warn", `Label '${label}' already exists for console.time()`);
  else starts.set(`${label}`, now());
}

/** @param {unknown[]} args */
export function timeLog(label = "default", ...args) {
  if (starts.has(`${label}`)) log("info", `${label}: ${now() - starts.get(`${label}`)}ms`, ...args);
  else log("warn", `No such label '${label}'`);
}

export function timeEnd(label = "default") {
  timeLog(label);
  starts.delete(`${label}`);
}

/** @param {unknown[]} args */
export function group(...args) {
  if (args.length > 0) log("info", ...args);
}

export { group as dirxml };
