// The history of each zone: when its offset or its name changes.

import moment from "moment-timezone";
import { Table, digitsOf, range } from "./table.js";

const DAY = 86400;
const FIRST = Date.UTC(1800, 0) / 1000;
// The years 2101 to 2128 hold every kind of year, so they can stand for all later ones.
const LAST = Date.UTC(2129, 1) / 1000;
// moment-timezone has newer rules than ICU, and decides the offsets from here on.
const RECENT = Date.UTC(2026, 0) / 1000;

/** @param {string} locale @param {string} timeZone @param {any} timeZoneName */
function namer(locale, timeZone, timeZoneName) {
  const format = new Intl.DateTimeFormat(locale, { timeZone, timeZoneName, second: "numeric" });
  return (/** @type {number} */ at) => format.formatToParts(at * 1000).find((p) => p.type === "timeZoneName").value;
}

/** @param {string} text Such as GMT-04:56:02. */
function seconds(text) {
  const [h = 0, m = 0, s = 0] = (text.match(/\d+/g) ?? []).map(Number);
  return (text.includes("-") ? -1 : 1) * (h * 3600 + m * 60 + s);
}

/** Gives the times at which ICU's name or offset for a zone changes. @param {string} zone @param {number[]} hints */
function changes(zone, hints) {
  const formats = ["long", "longOffset"].map((timeZoneName) =>
    new Intl.DateTimeFormat("en", { timeZone: zone, timeZoneName, second: "numeric" }));
  const state = (/** @type {number} */ at) => formats.map((f) => f.format(at * 1000).replace(/^\d+/, "")).join();
  const samples = [FIRST, ...hints.flatMap((at) => [at - 1, at]), ...range(1100).map((i) => (i - 350) * 30 * DAY),
    ...range(400).map((i) => RECENT + i * 90 * DAY), LAST].sort((a, b) => a - b);
  const found = [];
  let [low, current] = [FIRST, state(FIRST)];
  for (const sample of samples) {
    for (const next = state(sample); current !== next;) {
      let high = sample;
      while (high - low > 1) {
        const middle = Math.floor((low + high) / 2);
        if (state(middle) === current) low = middle;
        else high = middle;
      }
      found.push(high);
      [low, current] = [high, state(high)];
    }
    low = sample;
  }
  return found;
}

/** Gives the table of zones, and for each name that they use, a zone and a time at which it applies. */
export function recordZones() {
  const table = new Table();
  /** @type {Map<string, {id: number, zone: string, at: number}>} */
  const names = new Map();
  for (const link of moment.tz.names()) {
    if (link === "Factory") continue;
    const zone = new Intl.DateTimeFormat("en", { timeZone: link }).resolvedOptions().timeZone;
    table.set(link.toLowerCase(), zone);
    if (table.entries.has("=" + zone)) continue;
    const rules = moment.tz.zone(link);
    const hints = rules.untils.map((ms) => ms / 1000).filter((at) => at > FIRST && at < LAST);
    const [long, short, gmt] = ["long", "short", "longOffset"].map((style) => namer("en", zone, style));
    const others = ["en-GB", "es", "fr"].map((locale) => namer(locale, zone, "long"));
    const history = []; // for each period: the seconds since the one before began, its offset and its name
    let previous = 0;
    const starts = new Set([FIRST, ...changes(zone, hints), ...hints.filter((at) => at >= RECENT)]);
    for (const at of [...starts].sort((a, b) => a - b)) {
      const known = seconds(gmt(at));
      const offset = at < RECENT ? known : Math.round(-60 * rules.utcOffset(at * 1000));
      let name = 0;
      if (offset === known && (long(at) !== gmt(at) || offset === 0)) {
        const key = [long(at), short(at), ...others.map((f) => f(at)), offset].join();
        if (!names.has(key)) names.set(key, { id: names.size + 1, zone, at });
        name = names.get(key).id;
      }
      if (history.at(-2) === offset && history.at(-1) === name) continue;
      history.push(at - previous, offset, name);
      previous = at;
    }
    table.set("=" + zone, history);
  }
  table.set("all", Intl.supportedValuesOf("timeZone"));
  return { table, names: [...names.values()] };
}

/** @param {Table} table @param {string} locale @param {{id: number, zone: string, at: number}[]} names */
export function recordZoneNames(table, locale, names) {
  const number = new RegExp(`[${digitsOf(locale)}]+`, "g");
  for (const style of ["short", "long"]) {
    // Offsets of whole hours, with minutes and with seconds, east and then west, and last of zero.
    const samples = [["Etc/GMT-3", 0], ["Asia/Kolkata", 0], ["Asia/Tokyo", FIRST],
      ["Etc/GMT+3", 0], ["America/St_Johns", 0], ["America/New_York", FIRST]];
    const forms = samples.map(([zone, at]) => {
      let field = 0;
      return namer(locale, zone, style + "Offset")(at).replace(number, (n) => `{${field++}${n.length}}`);
    });
    table.set("offset " + style, [...forms, namer(locale, "UTC", style + "Offset")(0)]);
    const all = names.map(({ zone, at }) => {
      const name = namer(locale, zone, style)(at);
      return name.match(number) && name === namer(locale, zone, style + "Offset")(at) ? 0 : name;
    });
    for (let i = 0; i < all.length; i += 16) table.set(`zone ${style} ${i / 16}`, all.slice(i, i + 16));
  }
}
