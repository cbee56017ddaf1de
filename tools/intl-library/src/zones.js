import { table } from "./locale.js";

export const zones = table("zones");

const CYCLE_YEAR = 2101; // The tables end with 28 years that hold every kind of year.
const TABLES_END = Date.UTC(CYCLE_YEAR + 28, 0);
const histories = new Map();

/** @param {number} year */
const kindOf = (year) => new Date(Date.UTC(year, 0)).getUTCDay() + 7 * new Date(Date.UTC(year, 1, 29)).getUTCMonth();

/** Gives the same moment of a year in the tables that has the same calendar. @param {number} time */
function withinTables(time) {
  const year = new Date(time).getUTCFullYear(), kind = kindOf(year);
  let like = CYCLE_YEAR;
  while (kindOf(like) !== kind) like++;
  return time - Date.UTC(year, 0) + Date.UTC(like, 0);
}

/**
 * Gives a zone's canonical name, and a function from a time to the offset in seconds and the number of its name.
 * @param {string} name
 * @returns {{id: string, at: (time: number) => number[]}}
 */
export function findZone(name) {
  const fixed = /^([+-])([01]\d|2[0-3])(?::?([0-5]\d))?$/.exec(name);
  if (fixed) {
    const [, sign, hours, minutes = "00"] = fixed, offset = (sign + 1) * (hours * 3600 + minutes * 60) + 0;
    return { id: `${offset < 0 ? "-" : "+"}${hours}:${minutes}`, at: () => [offset, 0] };
  }
  const id = /^\w[\w/+-]*$/.test(name) ? zones(name.toLowerCase()) : undefined;
  if (typeof id !== "string") throw new RangeError(`Invalid time zone specified: ${name}`);
  if (histories.has(id)) return histories.get(id);
  const history = zones("=" + id); // in threes: when a period starts, its offset and its name
  for (let i = 3; i < history.length; i += 3) history[i] += history[i - 3];
  function at(/** @type {number} */ time) {
    const second = (time < TABLES_END ? time : withinTables(time)) / 1000;
    let low = 0, high = history.length / 3;
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (history[3 * middle] <= second) low = middle;
      else high = middle;
    }
    return [history[3 * low + 1], history[3 * low + 2]];
  }
  return histories.set(id, { id, at }).get(id);
}

/** @param {any} locale @param {string} style @param {number[]} period @param {(n: string) => string} local */
export function zoneName(locale, style, [offset, name], local) {
  const width = style.startsWith("long") ? "long" : "short";
  const word = style === width && name > 0 && locale.zones(`zone ${width} ${(name - 1) >> 4}`)[(name - 1) & 15];
  if (word) return word;
  const size = Math.abs(offset), fields = [Math.floor(size / 3600), Math.floor(size / 60) % 60, size % 60];
  const form = size === 0 ? 6 : (offset < 0 ? 3 : 0) + (fields[2] ? 2 : fields[1] ? 1 : 0);
  return locale.zones("offset " + width)[form].replace(/\{(\d)(\d)\}/g, (_, field, length) =>
    local(String(fields[field]).padStart(length, "0")));
}
