// Compares strings by keys made of the weights of the Unicode Collation Algorithm.

import { choice, findLocale, readOptions, refuse, resolvedTag, table } from "./locale.js";

const ROOT = "en-US";
const KEPT_CHARACTERS = 2 << 20; // of keys, for all collators together; a sort needs each key many times
const KEY_OVERHEAD = 48;
const COMMON = String.fromCharCode(64); // the secondary and tertiary weight of a plain letter
const keyCaches = new Set();
let kept = 0;

/** @typedef {[number[], number[], number[], number, Record<string, any>?]} Entry Weights, case, and longer units. */

const orders = new Map(), orderNames = table("collation");

/** @param {string} name @returns {{about: any, entry: (code: number) => Entry | undefined}} */
function findOrder(name) {
  if (orders.has(name)) return orders.get(name);
  const data = table("collation", name), about = data("about"), pages = [];
  /** @param {number} code */
  function entry(code) {
    let page = pages[code >> 7];
    if (!page) {
      let last = 0;
      page = pages[code >> 7] = (data(String(code >> 7)) ?? []).map((e) => (typeof e === "number" ? (last += e) : e));
    }
    const found = page[code & 127];
    if (found) return typeof found === "number" ? [[found], [64], [64], 0] : found;
    // Private-use characters and halves of pairs go by their codes, between the last letter and U+FFFD.
    if (/[\p{Co}\p{Cs}]/u.test(String.fromCodePoint(code))) {
      return [[entry(0xfffd)[0][0] - 1, 0xffff, (code >> 8) + 1, (code & 255) + 1], [64], [64], 0];
    }
    if (about.withHan || !/\p{Ideographic}/u.test(String.fromCodePoint(code))) return undefined;
    const root = findOrder(ROOT).entry(code);
    return root && [[about.han, ...root[0]], ...root.slice(1)];
  }
  return orders.set(name, { about, entry }).get(name);
}

/** Tells whether one mark may be read before another, as it may if they sit at different places on a letter. */
const commute = (/** @type {string} */ a, /** @type {string} */ b) =>
  a !== b && (a + b).normalize("NFD") === (b + a).normalize("NFD");

/** Finds the longest unit that starts at i, and takes the rest of it out of chars. @param {string[]} chars */
function longestUnit(chars, /** @type {number} */ i, /** @type {Record<string, Entry>} */ longer) {
  let unit = chars[i];
  for (let length = 4; length > 1 && unit === chars[i]; length--) {
    const candidate = chars.slice(i, i + length).join("");
    if (longer[candidate]) unit = chars[i] + chars.splice(i + 1, length - 1).join("");
  }
  for (let j = i + 2; chars[j] >= "\u0300" && /^\p{M}+$/u.test(chars[j - 1] + chars[j]); j++) {
    if (longer[unit + chars[j]] && commute(chars[j - 1], chars[j])) unit += chars.splice(j--, 1)[0];
  }
  return unit;
}

/** Makes what lies behind a Collator. @param {unknown} locales @param {unknown} given */
export function collator(locales, given) {
  const locale = findLocale(locales), options = readOptions(given);
  const { about, entry } = findOrder(orderNames(`order ${locale.sortsAs}`));
  const usage = choice(options, "usage", ["sort"], "sort"), collation = choice(options, "collation", [], "default");
  const numeric = options.numeric === undefined ? choice(locale.keys, "kn", ["true", "false"]) === "true"
    : !!options.numeric;
  const firsts = ["upper", "lower", "false"];
  const caseFirst = choice(options, "caseFirst", firsts) ?? choice(locale.keys, "kf", firsts, about.caseFirst);
  const sensitivity = choice(options, "sensitivity", ["base", "accent", "case", "variant"], "variant");
  const ignorePunctuation = options.ignorePunctuation === undefined ? about.ignorePunctuation
    : !!options.ignorePunctuation;
  const upperFirst = caseFirst === "upper", backwards = locale.name === "fr-CA";
  const byCase = caseFirst !== about.caseFirst;

  const units = new Map();
  /** Gives a unit's weights as strings. @param {string} unit @param {Entry} [found] */
  function weigh(unit, found = entry(unit.codePointAt(0))) {
    if (!found) refuse(`Collation of the character U+${unit.codePointAt(0).toString(16).toUpperCase()}`);
    const [primary, secondary, tertiary, upper, longer] = found, late = Boolean(upper) !== upperFirst;
    const plainLate = byCase && upperFirst ? 0x4000 : 0;
    const weights = {
      // Doubled, the primary weights of the largest tables would not fit, so numbers share theirs with zero.
      primary: String.fromCharCode(...primary) + (numeric && primary.at(-1) === about.zero ? "\uffff" : ""),
      secondary: String.fromCharCode(...secondary),
      third: sensitivity === "case" ? (late ? "b" : "a").repeat(Math.min(primary.length, secondary.length))
        : String.fromCharCode(...tertiary.map((t, i) => t + (i > 0 ? plainLate : byCase && late ? 0x4000 : 0))),
      skipped: ignorePunctuation && primary[0] <= about.lastPunctuation,
      digit: numeric && /^\p{Nd}$/u.test(unit) ? primary[0] - about.zero : -1,
      longer,
    };
    units.set(unit, weights);
    return weights;
  }

  const keys = new Map();
  /** @param {string} text */
  function makeKey(text) {
    const chars = [...text.normalize("NFD")];
    let primary = "", secondary = "", third = "", skipping = false;
    for (let i = 0; i < chars.length; i++) {
      let weights = units.get(chars[i]) ?? weigh(chars[i]);
      if (weights.longer && i + 1 < chars.length) {
        weights.seconds ??= new Set(Object.keys(weights.longer).map((unit) => [...unit][1]));
        if (chars[i + 1] >= "\u0300" || weights.seconds.has(chars[i + 1])) {
          const unit = longestUnit(chars, i, weights.longer);
          weights = units.get(unit) ?? weigh(unit, weights.longer[unit]);
        }
      }
      // The marks on punctuation are skipped with it.
      if (ignorePunctuation && (skipping = weights.skipped || (skipping && weights.primary === ""))) continue;
      if (weights.digit < 0) {
        primary += weights.primary;
        secondary += weights.secondary;
        third += weights.third;
        continue;
      }
      let digits = "";
      for (let digit; i < chars.length && (digit = (units.get(chars[i]) ?? weigh(chars[i])).digit) >= 0; i++) {
        if (digit > 0 || digits !== "") digits += digit;
      }
      i--;
      primary += String.fromCharCode(about.zero, digits.length + 1) + digits;
      secondary += COMMON;
      third += (units.get("0") ?? weigh("0")).third;
    }
    if (backwards) secondary = [...secondary].reverse().join("");
    const key = sensitivity === "base" ? primary
      : [primary, sensitivity === "case" ? "" : secondary, sensitivity === "accent" ? "" : third].join("\0");
    if ((kept += key.length + KEY_OVERHEAD) > KEPT_CHARACTERS) {
      for (const cache of keyCaches) cache.clear();
      keyCaches.clear();
      kept = 0;
    }
    keyCaches.add(keys.set(text, key));
    return key;
  }

  return {
    compare(/** @type {any} */ a, /** @type {any} */ b) {
      const x = keys.get(a) ?? keys.get(a = `${a}`) ?? makeKey(a);
      const y = keys.get(b) ?? keys.get(b = `${b}`) ?? makeKey(b);
      return x < y ? -1 : x === y ? 0 : 1;
    },
    resolvedOptions: () => ({
      locale: resolvedTag(locale, { kf: caseFirst, kn: numeric }, "Collator"),
      usage, sensitivity, ignorePunctuation, collation, numeric, caseFirst,
    }),
  };
}
