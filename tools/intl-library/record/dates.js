// The patterns that ICU chooses for each set of options. In a pattern, {TYPE} is a field and {TYPE#KEY} one whose text
// comes from a list.

import { DATE_FIELDS, STYLES, TIME_FIELDS, WIDTHS } from "../src/fields.js";
import { digitsOf, range } from "./table.js";

const CYCLES = ["h12", "h23"]; // the other two differ in one hour alone
const PROBE = Date.UTC(2009, 1, 3, 4, 5, 6, 789);
const hours = [...range(24).map((h) => Date.UTC(2009, 1, 3, h, 5, 6)), Date.UTC(2009, 1, 3, 12)];
const instants = {
  era: [Date.UTC(-5, 0), PROBE],
  month: range(12).map((month) => Date.UTC(2009, month, 3)),
  weekday: range(7).map((day) => Date.UTC(2009, 1, 1 + day)),
  hour: hours.slice(0, 24),
  dayPeriod: [...hours, Date.UTC(2009, 1, 3, 12, 0, 6)],
};
const signs = [PROBE, Date.UTC(2009, 8, 6, 0, 5, 6), Date.UTC(2009, 2, 4, 12), Date.UTC(2009, 5, 4, 21, 5, 6)];

/** Gives every choice of values, the last field changing fastest. @param {Record<string, unknown[]>} fields */
const choices = (fields) => Object.entries(fields).reduce(
  (all, [name, values]) => all.flatMap((o) => [undefined, ...values].map((v) => ({ ...o, [name]: v }))), [{}]);

/**
 * Tells where h11 and h24 do not have the patterns of h12 and h23, as in "h24 numeric" or "h11 style".
 * @param {string} locale
 */
export function unrecordedCycles(locale) {
  const rests = [{}, { minute: "numeric" }, { minute: "numeric", second: "numeric" }];
  const groups = Object.entries({
    ...Object.fromEntries(TIME_FIELDS.hour.map((hour) => [hour, rests.map((rest) => ({ hour, ...rest }))])),
    style: choices({ dateStyle: STYLES, timeStyle: STYLES }),
  });
  const texts = (/** @type {object[]} */ list, /** @type {any} */ hourCycle) =>
    list.map((o) => new Intl.DateTimeFormat(locale, { ...o, hourCycle, timeZone: "UTC" }).format(PROBE)).join();
  return ["h11", "h24"].flatMap((cycle, i) =>
    groups.filter(([, list]) => texts(list, cycle) !== texts(list, CYCLES[i])).map(([name]) => `${cycle} ${name}`));
}

/** @param {import("./table.js").Table} table @param {string} locale */
export function recordDates(table, locale) {
  const seen = new Map();
  /** @param {object} options */
  function pattern(options) {
    const format = new Intl.DateTimeFormat(locale, { ...options, timeZone: "UTC" });
    const sign = signs.map(format.format).join();
    if (!seen.has(sign)) {
      // A few patterns have the year of the week by mistake, and formatToParts crashes on them.
      if (format.format(Date.UTC(2008, 11, 30)).includes("09")) return null;
      seen.set(sign, format.formatToParts(PROBE).map(({ type, value }) => {
        if (type === "literal") return value;
        if (type === "timeZoneName" || type === "fractionalSecond") return `{${type}}`;
        if (!instants[type]) return `{${type}${value.length}}`;
        const list = instants[type].map((at) => format.formatToParts(at).find((p) => p.type === type).value);
        return `{${type}${table.share(list)}}`;
      }).join(""));
    }
    return seen.get(sign);
  }
  /** @param {string} key @param {object[]} list */
  const record = (key, list) => table.set(key, list.map(pattern));
  const cycle = (/** @type {object} */ o) =>
    new Intl.DateTimeFormat(locale, { hour: "numeric", ...o }).resolvedOptions().hourCycle;
  const { calendar, numberingSystem } = new Intl.DateTimeFormat(locale).resolvedOptions();
  table.set("calendar", { calendar, cycle: cycle({}), cycle12: cycle({ hour12: true }) });
  table.set("digits", { system: numberingSystem, digits: digitsOf(locale) });

  const dates = choices(DATE_FIELDS);
  for (let i = 0; i < dates.length; i += 18) record(`date ${i / 18}`, dates.slice(i, i + 18));
  for (const [i, time] of choices(TIME_FIELDS).entries()) {
    if (!time.hour && (time.dayPeriod || time.timeZoneName && (time.minute || time.second))) continue;
    for (const hourCycle of time.hour ? CYCLES : [undefined]) {
      // A weekday and a time have patterns of their own.
      const weekdays = time.hour && !time.dayPeriod ? [undefined, ...WIDTHS] : [undefined];
      record(`time ${hourCycle ?? ""} ${i}`, weekdays.map((weekday) => ({ ...time, hourCycle, weekday })));
    }
  }
  const join = (/** @type {object} */ date, /** @type {object} */ time) =>
    pattern({ ...date, ...time }).replace(pattern(date), "{date}").replace(pattern(time), "{time}");
  const months = [{ month: "numeric" }, { month: "short" }, { month: "long" }, { month: "long", weekday: "long" }];
  table.set("joins", months.map((month) =>
    join({ year: "numeric", day: "numeric", ...month }, { hour: "numeric", minute: "numeric" })));
  table.set("fraction", /\{second\d\}(.*)\{fractionalSecond/.exec(
    pattern({ minute: "numeric", second: "numeric", fractionalSecondDigits: 3 }))[1]);
  for (const hourCycle of CYCLES) {
    record(`style ${hourCycle}`, choices({ dateStyle: STYLES, timeStyle: STYLES }).map((o) => ({ ...o, hourCycle })));
  }
}
