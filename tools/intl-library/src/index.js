// What the prelude loads: Intl, and the methods of built-ins that depend on a locale.

import { collator } from "./collator.js";
import { dateFormat } from "./dates.js";
import { fromFormatJS } from "./formatjs.js";
import { findLocale, index, platform, refuse, remember, supportedLocalesOf } from "./locale.js";
import { zones } from "./zones.js";

export { platform };

/** Sets properties the way built-ins have theirs. @param {object} target @param {object} properties */
function define(target, properties) {
  for (const [name, value] of Object.entries(properties)) {
    Object.defineProperty(target, name, { value, writable: true, configurable: true });
  }
}

/** @param {object} target @param {string} value */
const tag = (target, value) => Object.defineProperty(target, Symbol.toStringTag, { value, configurable: true });

export const Intl = tag({}, "Intl");

/**
 * Adds a constructor to Intl.
 * @param {string} name
 * @param {(locales: unknown, options: unknown) => any} make Gives the functions that do an instance's work.
 * @param {string[]} methods
 * @param {string[]} refused The methods that are not supported.
 * @param {string} [bound] The method that works without its object. Only those that have one can do without new.
 */
function service(name, make, methods, refused, bound) {
  const states = new WeakMap();
  const state = (/** @type {object} */ self) => {
    if (!states.has(self)) throw new TypeError(`A method of Intl.${name} was called on something else`);
    return states.get(self);
  };
  function Service(locales = undefined, options = undefined) {
    if (!new.target && !bound) throw new TypeError(`Constructor Intl.${name} requires 'new'`);
    const self = new.target ? this : Object.create(Service.prototype);
    states.set(self, make(locales, options));
    return self;
  }
  Object.defineProperty(Service, "name", { value: name });
  define(Service, { supportedLocalesOf });
  const prototype = tag(Service.prototype, "Intl." + name);
  for (const method of [...methods, "resolvedOptions"]) {
    define(prototype, { [method](/** @type {unknown[]} */ ...args) { return state(this)[method](...args); } });
  }
  for (const method of refused) define(prototype, { [method]: () => refuse(`Intl.${name}'s ${method}`) });
  if (bound) Object.defineProperty(prototype, bound, { get() { return state(this)[bound]; }, configurable: true });
  define(Intl, { [name]: Service });
}

const dates = (/** @type {any} */ required, /** @type {any} */ defaults) =>
  remember((locales, options) => dateFormat(locales, options, required, defaults));
const FORMATS = ["format", "formatToParts"], RANGES = ["formatRange", "formatRangeToParts"];
const numbers = remember(fromFormatJS("NumberFormat", [...FORMATS, ...RANGES])), collators = remember(collator);

service("DateTimeFormat", dates("any", "date"), ["formatToParts"], RANGES, "format");
service("NumberFormat", numbers, ["formatToParts", ...RANGES], [], "format");
service("Collator", collators, [], [], "compare");
for (const [name, methods] of Object.entries({
  PluralRules: ["select", "selectRange"], ListFormat: FORMATS, RelativeTimeFormat: FORMATS,
})) service(name, remember(fromFormatJS(name, methods)), methods, []);

define(Intl, {
  /** @param {string} key */
  supportedValuesOf: (key) => [...(key === "timeZone" ? zones("all") : index(`=${key}`) ?? refuse(`The key ${key}`))],
  /** @param {any} locales */
  getCanonicalLocales: (locales = []) => [...new Set([locales].flat().map((locale) =>
    (Object.keys(findLocale(locale).keys).length > 0 ? refuse(`The locale ${locale}`) : findLocale(locale).tag)))],
  // Date libraries look here for the first day of the week, and assume Monday if they find nothing.
  Locale: class Locale {
    #locale;
    constructor(/** @type {any} */ name, options = {}) {
      if (name === undefined) throw new TypeError("Intl.Locale needs a tag");
      this.#locale = findLocale(`${name}`);
      if (Object.keys({ ...options, ...this.#locale.keys }).length > 0) refuse("Intl.Locale with options or keys");
    }
    get baseName() { return this.#locale.tag; }
    get language() { return this.baseName.split("-")[0]; }
    get script() { return /-(\w{4})\b/.exec(this.baseName)?.[1]; }
    get region() { return /-(\w{2,3})$/.exec(this.baseName)?.[1]; }
    getWeekInfo() { return JSON.parse(JSON.stringify(this.#locale.weekInfo)); }
    toString() { return this.baseName; }
  },
});
tag(Intl.Locale.prototype, "Intl.Locale");

/**
 * @param {(locales: unknown, options: unknown) => any} formats
 * @returns {(self: Date, locales: unknown, options: unknown) => string}
 */
const dateMethod = (formats) => (self, locales, options) => {
  const time = Date.prototype.getTime.call(self);
  return Number.isNaN(time) ? "Invalid Date" : formats(locales, options).format(time);
};

/** @param {unknown} self */
function text(self) {
  if (self === undefined || self === null) throw new TypeError("A method of String was called on null or undefined");
  return `${self}`;
}

/** Changes case. Turkish has a rule of its own, and so have Greek and Lithuanian for some accents. */
function changeCase(/** @type {string} */ s, /** @type {unknown} */ locales, /** @type {boolean} */ upper) {
  const { language } = findLocale(locales);
  const special = { el: upper && /\p{sc=Grek}/u, lt: upper ? /\u0307/ : /[ÌÍĨ]|[IJĮ]\p{M}/u, tr: !upper && /I\p{M}/u };
  if (special[language] && special[language].test(s)) refuse(`Changing the case of this text in ${language}`);
  if (language === "tr") s = upper ? s.replaceAll("i", "İ") : s.replaceAll("I", "ı").replaceAll("İ", "i");
  return upper ? s.toUpperCase() : s.toLowerCase();
}

const listing = new Set(); // the arrays that are being written, as one may hold itself

/** @param {any} self @param {unknown} locales @param {unknown} options */
function list(self, locales, options) {
  if (listing.has(self)) return "";
  listing.add(self);
  try {
    return Array.from({ length: self.length }, (_, i) =>
      (self[i] === undefined || self[i] === null ? "" : `${self[i].toLocaleString(locales, options)}`)).join(",");
  } finally {
    listing.delete(self);
  }
}

let plainCompare;

/** @type {Record<string, (self: any, a: any, b: any, c: any) => unknown>} Each takes its receiver first. */
export const methods = {
  dateTime: dateMethod(dates("any", "all")),
  date: dateMethod(dates("date", "date")),
  time: dateMethod(dates("time", "time")),
  number: (self, locales, options) => numbers(locales, options).format(Number.prototype.valueOf.call(self)),
  bigInt: (self, locales, options) => numbers(locales, options).format(BigInt.prototype.valueOf.call(self)),
  list,
  upper: (self, locales) => changeCase(text(self), locales, true),
  lower: (self, locales) => changeCase(text(self), locales, false),
  compare(self, that, locales, options) {
    if (typeof self !== "string") self = text(self);
    if (locales === undefined && options === undefined) return (plainCompare ??= collators().compare)(self, that);
    return collators(locales, options).compare(self, that);
  },
};
