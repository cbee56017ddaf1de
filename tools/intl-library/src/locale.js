// Locales, their tables, and the reading of options.

import { EDITION } from "./edition.js";

/**
 * What the sandbox offers, set by the prelude.
 * @type {{entry: (path: string, key: string) => string | undefined, load: (path: string) => any}}
 */
export const platform = /** @type {any} */ ({});

/**
 * Gives a function that reads each entry of a table once.
 * @param {string} name
 * @param {string[]} locales If there are any, an entry comes from the first to have it.
 */
export function table(name, ...locales) {
  const endings = locales.length > 0 ? locales.map((locale) => " " + locale) : [""];
  const known = new Map();
  return (/** @type {string} */ key) => {
    let value = known.get(key);
    if (value !== undefined) return value;
    for (const ending of endings) {
      const json = platform.entry(`${EDITION}/${name}.tsv`, key + ending);
      if (json === undefined) continue;
      known.set(key, value = JSON.parse(json));
      break;
    }
    return value;
  };
}

export const index = table("index");

/** @param {string} what @returns {never} */
export function refuse(what) {
  throw new RangeError(`${what} is not supported in a workflow`);
}

const TAG = /^([a-z]{2,3}(?:-[a-z]{4})?(?:-[a-z]{2}|-\d{3})?)((?:-[a-z\d]{1,8})*)$/i;

/** @param {any} locales @returns {string[]} */
function tags(locales) {
  if (locales === undefined) return [];
  if (locales === null) throw new TypeError("Incorrect locale information provided");
  // "default" names no language, so Node passes over it, and much code says so on purpose.
  const given = typeof locales === "string" ? [locales] : Array.from(locales);
  return given.filter((tag) => tag !== "default").map((tag) => {
    if (typeof tag !== "string" && Object(tag) !== tag) throw new TypeError("Language ID should be string or object.");
    if (!TAG.test(tag)) throw new RangeError(`Incorrect locale information provided: ${tag}`);
    return String(tag);
  });
}

/** @param {unknown} locales */
export function supportedLocalesOf(locales) {
  return [...new Set(tags(locales).flatMap((tag) => {
    const [, base, rest] = TAG.exec(tag), found = index(base.toLowerCase());
    return found && /^(-u-|$)/i.test(rest) ? [found.tag + rest.toLowerCase()] : [];
  }))];
}

const known = new Map();

/**
 * Gives the first locale that is asked for. Passing over it for a later one would give another result than Node's.
 * @param {unknown} locales
 */
export function findLocale(locales) {
  const [tag = "en-US"] = known.has(locales) ? [locales] : tags(locales);
  if (known.has(tag)) return known.get(tag);
  const [, base, rest] = TAG.exec(tag.toLowerCase());
  const found = index(base);
  if (!found || !/^(-u(-(ca|nu|hc|kn|kf)(-[a-z\d]{3,8})?)+)?$/.test(rest)) refuse(`The locale ${tag}`);
  const keys = {};
  for (const [, key, value = "true"] of rest.matchAll(/-(\w\w)\b(?:-(\w{3,8}))?/g)) keys[key] ??= value;
  const [dates, zones, formatjs] = ["dates", "zones", "formatjs"].map((name) => table(name, found.name, found.parent));
  const locale = { ...found, keys, language: found.name.split("-")[0], dates, zones, formatjs };
  known.set(tag, locale);
  return locale;
}

/**
 * Gives the tag for resolvedOptions, which keeps the extension keys that took effect.
 * @param {any} locale @param {Record<string, unknown>} used In alphabetical order. @param {string} service
 */
export function resolvedTag(locale, used, service) {
  const kept = Object.entries(used).filter(([key, value]) => locale.keys[key] === String(value));
  const keys = kept.map(([key, value]) => (value === true ? `-${key}` : `-${key}-${value}`)).join("");
  return locale.resolved[service] + (keys && "-u" + keys);
}

/** @param {unknown} options */
export function readOptions(options) {
  if (options === null) throw new TypeError("Options must be an object, not null");
  const object = options === undefined ? Object.create(null) : Object(options);
  choice(object, "localeMatcher", ["lookup", "best fit"]);
  return object;
}

/** @param {any} options @param {string} name @param {string[]} values @param {string} [fallback] */
export function choice(options, name, values, fallback) {
  const given = options[name];
  if (given === undefined) return fallback;
  if (!values.includes(`${given}`)) refuse(`The value ${given} of the option ${name}`);
  return `${given}`;
}

/** @param {any} options @param {string} name @param {number} min @param {number} max @param {number} [fallback] */
export function whole(options, name, min, max, fallback) {
  const given = options[name];
  if (given === undefined) return fallback;
  if (!(+given >= min && +given <= max)) throw new RangeError(`${name} value is out of range.`);
  return Math.floor(+given);
}

/** @param {object} object */
export const defined = (object) => Object.fromEntries(Object.entries(object).filter(([, v]) => v !== undefined));

const REMEMBERED = 64;

/**
 * Keeps what make gives for a locale and options, as code often passes the same ones for each item of a list.
 * @template T
 * @param {(locales: any, options: any) => T} make
 * @returns {(locales: any, options: any) => T}
 */
export function remember(make) {
  const made = new Map();
  return (locales, options) => {
    let key = locales === undefined ? "" : typeof locales === "string" ? "=" + locales : `[${tags(locales)}`;
    if (options !== undefined) {
      if (options === null || Object.getPrototypeOf(options) !== Object.prototype) return make(locales, options);
      const names = Object.getOwnPropertyNames(options);
      for (let i = 0; i < names.length; i++) {
        const value = options[names[i]], type = typeof value;
        if (type === "object" || type === "function" || type === "symbol") return make(locales, options);
        key += "\0" + names[i] + "\0" + type + value;
      }
    }
    let found = made.get(key);
    if (found === undefined) {
      if (made.size === REMEMBERED) made.clear();
      made.set(key, found = make(locales, options));
    }
    return found;
  };
}
