import { DATE_FIELDS, STYLES, TIME_FIELDS, WIDTHS } from "./fields.js";
import { choice, defined, findLocale, readOptions, refuse, resolvedTag, whole } from "./locale.js";
import { findZone, zoneName } from "./zones.js";

const CYCLES = ["h11", "h12", "h23", "h24"];
const BUDDHIST_YEARS = 543;
const DAY = 86400000;
const ERA_DAYS = 146097; // 400 years, after which the calendar repeats

/** Gives the place of a choice of values among all choices. @param {object} fields @param {any} values */
function place(fields, values) {
  let n = 0;
  for (const name in fields) n = n * (fields[name].length + 1) + fields[name].indexOf(values[name]) + 1;
  return n;
}

/** Gives the locale's digits, and refuses any others. @param {any} locale @param {any} options */
function numbering(locale, options) {
  const { system, digits } = locale.dates("digits"), asked = options.numberingSystem ?? locale.keys.nu ?? system;
  if (`${asked}` !== system) refuse(`The numbering system ${asked} in dates of ${locale.tag}`);
  return { system, local: system === "latn" ? String : (n) => String(n).replace(/\d/g, (d) => digits[d]) };
}

/** @param {any} locale @param {any} o The fields that were asked for. @param {string} cycle */
function fieldPattern({ dates, tag }, o, cycle) {
  // A weekday and a time have patterns of their own, but none with a fraction of a second.
  const hasDate = o.era || o.year || o.month || o.day || (o.weekday && o.fractionalSecondDigits);
  const hasTime = o.dayPeriod || o.hour || o.minute || o.second || o.timeZoneName;
  const unsupported = () => refuse(`The set of fields ${Object.keys(defined(o)).join(", ")} in ${tag}`);
  const n = place(DATE_FIELDS, o), date = dates(`date ${Math.floor(n / 18)}`)[n % 18] ?? unsupported();
  if (o.fractionalSecondDigits && (!o.second || (o.hour && !o.minute))) unsupported();
  if (o.era && !(o.weekday || o.year || o.month || o.day)) unsupported();
  if (!hasTime) return date;
  const times = dates(`time ${o.hour ? cycle : ""} ${place(TIME_FIELDS, o)}`) ?? unsupported();
  let pattern;
  if (!hasDate && o.timeZoneName && !o.hour) {
    pattern = unsupported();
  } else if (!hasDate) {
    pattern = times[WIDTHS.indexOf(o.weekday) + 1] ?? unsupported();
  } else {
    const join = o.month === "long" ? (o.weekday ? 3 : 2) : o.month === "short" ? 1 : 0;
    const time = o.hour || o.minute || o.second ? times[0] : o.dayPeriod ? unsupported() : "{timeZoneName}";
    pattern = dates("joins")[join].replace("{date}", date).replace("{time}", time);
  }
  if (!o.fractionalSecondDigits) return pattern;
  return pattern.replace(/\{second\d\}/, `$&${dates("fraction")}{fractionalSecond}`);
}

/**
 * Makes what lies behind a DateTimeFormat, or one of Date's methods.
 * @param {unknown} locales
 * @param {unknown} given
 * @param {"date" | "time" | "any"} required The fields of which some must be asked for, to do without the defaults.
 * @param {"date" | "time" | "all"} defaults
 */
export function dateFormat(locales, given, required, defaults) {
  const locale = findLocale(locales), options = readOptions(given), { system, local } = numbering(locale, options);
  const own = locale.dates("calendar"), { calendar } = own, asked = options.calendar ?? locale.keys.ca ?? calendar;
  if (`${asked}` !== calendar) refuse(`The calendar ${asked} in ${locale.tag}`);
  const { hour12, timeZone = "UTC" } = options, zone = findZone(`${timeZone}`);
  const chosen = choice(options, "hourCycle", CYCLES) ?? choice(locale.keys, "hc", CYCLES, own.cycle);
  const hourCycle = hour12 === undefined ? chosen : hour12 ? own.cycle12 : "h23";
  const cycle = hourCycle < "h2" ? "h12" : "h23";
  choice(options, "formatMatcher", ["best fit"]);

  const o = {};
  for (const fields of [DATE_FIELDS, TIME_FIELDS]) {
    for (const name in fields) o[name] = choice(options, name, fields[name]);
  }
  const fractionalSecondDigits = (o.fractionalSecondDigits = whole(options, "fractionalSecondDigits", 1, 3));
  const dateStyle = choice(options, "dateStyle", STYLES), timeStyle = choice(options, "timeStyle", STYLES);
  let pattern;
  if (dateStyle || timeStyle) {
    const field = Object.keys(defined(o))[0];
    if (field) throw new TypeError(`Can't set option ${field} when ${dateStyle ? "dateStyle" : "timeStyle"} is used`);
    if (required === "date" && timeStyle) throw new TypeError("Invalid option : timeStyle");
    if (required === "time" && dateStyle) throw new TypeError("Invalid option : dateStyle");
    pattern = locale.dates(`style ${cycle}`)[place({ dateStyle: STYLES, timeStyle: STYLES }, { dateStyle, timeStyle })];
  } else {
    const hasDate = required !== "time" && (o.weekday || o.year || o.month || o.day);
    const hasTime = required !== "date" && (o.dayPeriod || o.hour || o.minute || o.second || fractionalSecondDigits);
    if (!hasDate && !hasTime) {
      if (defaults !== "time") o.year = o.month = o.day = "numeric";
      if (defaults !== "date") o.hour = o.minute = o.second = "numeric";
    }
    pattern = fieldPattern(locale, o, cycle);
  }
  const zoneStyle = o.timeZoneName ?? (timeStyle === "full" ? "long" : "short");

  /** @type {{type: string, text?: string, width?: number, list?: string[]}[]} */
  const fields = [];
  pattern.split(/\{([a-zA-Z]+)(\d|#[\w-]+)?\}/).forEach((text, i, pieces) => {
    if (i % 3 === 0 && text) fields.push({ type: "literal", text });
    if (i % 3 !== 1) return;
    const detail = pieces[i + 1] ?? "";
    let list = detail[0] === "#" ? locale.dates(detail) : undefined;
    if (text === "hour") {
      const write = (/** @type {number} */ n) => list[1].replace(local(1), local(n)).slice(-2);
      if (hourCycle === "h11") list = list.with(0, write(0)).with(12, write(0));
      if (hourCycle === "h24") list = list.with(0, local(24));
    }
    fields.push({ type: text, width: Number(detail), list });
  });
  const has = (/** @type {string} */ type) => fields.find((field) => field.type === type);
  if (has("hour") && locale.refusedCycles.includes(`${hourCycle} ${o.hour ?? "style"}`)) {
    refuse(`The hour cycle ${hourCycle} with these options in ${locale.tag}`);
  }
  const showsMinutes = has("minute"), showsSeconds = has("second");

  /** @param {number} time @returns {string[]} The text of each field. */
  function texts(time) {
    if (!(Math.abs(time) <= 8.64e15)) throw new RangeError("Invalid time value");
    time = Math.trunc(time);
    // Before 1583, ICU's Buddhist calendar has Julian months.
    if (calendar === "buddhist" && time < Date.UTC(1583, 0, 2)) refuse("A Buddhist date before 1583");
    const period = zone.at(time), wall = time + period[0] * 1000;
    // Whole eras are taken off, so that a wall time past the ends of Date's range has a date too.
    const eras = Math.trunc(wall / (ERA_DAYS * DAY)), date = new Date(wall - eras * ERA_DAYS * DAY);
    const year = date.getUTCFullYear() + 400 * eras + (calendar === "buddhist" ? BUDDHIST_YEARS : 0);
    const out = [];
    for (let i = 0; i < fields.length; i++) {
      const { type, text, width, list } = fields[i];
      let n;
      switch (type) {
        case "literal": out[i] = text; continue;
        case "month": out[i] = list[date.getUTCMonth()]; continue;
        case "hour": out[i] = list[date.getUTCHours()]; continue;
        case "weekday": out[i] = list[date.getUTCDay()]; continue;
        case "era": out[i] = list[year > 0 ? 1 : 0]; continue;
        case "timeZoneName": out[i] = zoneName(locale, zoneStyle, period, local); continue;
        case "day": n = date.getUTCDate(); break;
        case "minute": n = date.getUTCMinutes(); break;
        case "second": n = date.getUTCSeconds(); break;
        case "year": n = (year > 0 ? year : 1 - year) % (width === 2 ? 100 : Infinity); break;
        case "dayPeriod": {
          const hour = date.getUTCHours();
          const past = (showsMinutes && date.getUTCMinutes()) || (showsSeconds && date.getUTCSeconds());
          out[i] = list[hour === 12 && !past ? 24 : hour];
          continue;
        }
        default:
          out[i] = local(String(1000 + date.getUTCMilliseconds()).slice(1, 1 + fractionalSecondDigits));
          continue;
      }
      out[i] = local(width === 2 && n < 10 ? "0" + n : n);
    }
    return out;
  }

  /** Tells how the pattern writes a field, which may not be as it was asked for. @param {string} type */
  function written(type) {
    const field = has(type);
    if (!field || dateStyle || timeStyle || (type === "dayPeriod" && !o.dayPeriod)) return undefined;
    if (type === "timeZoneName") return zoneStyle;
    if (!field.list) return field.width === 2 ? "2-digit" : "numeric";
    if (type !== "hour" && (type !== "month" || field.list[1] !== local(2) && field.list[1] !== local("02"))) {
      return WIDTHS.includes(o[type]) ? o[type] : "short";
    }
    return field.list[1].length === 2 ? "2-digit" : "numeric";
  }

  const keys = { ca: calendar, hc: hour12 === undefined && hourCycle, nu: system };
  const timeOf = (/** @type {any} */ date) => (date === undefined ? Date.now() : +date);
  return {
    format: (/** @type {unknown} */ date) => texts(timeOf(date)).join(""),
    formatToParts: (/** @type {unknown} */ date) =>
      texts(timeOf(date)).map((value, i) => ({ type: fields[i].type, value })),
    resolvedOptions: () => defined({
      locale: resolvedTag(locale, keys, "DateTimeFormat"),
      calendar, numberingSystem: system, timeZone: zone.id,
      ...(has("hour") && { hourCycle, hour12: cycle === "h12" }),
      ...Object.fromEntries([...Object.keys(DATE_FIELDS), "dayPeriod", "hour", "minute", "second"].map((type) =>
        [type, written(type)])),
      fractionalSecondDigits, timeZoneName: written("timeZoneName"), dateStyle, timeStyle,
    }),
  };
}
