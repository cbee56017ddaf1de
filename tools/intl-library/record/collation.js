// Works out collation weights from how ICU orders characters. A unit is a decomposed character, or a sequence that
// sorts as one. Its entry has a weight for each of its elements at each level of the Unicode Collation Algorithm.

import { Table, range } from "./table.js";

const JOINER = "\u034f"; // weighs nothing, and keeps its neighbours from sorting as one
const STEP = 64; // between secondary and tertiary weights, which leaves room for those that fall in between

const span = (/** @type {number} */ from, /** @type {number} */ to) =>
  range(to - from + 1).map((i) => String.fromCodePoint(from + i));
// Tibetan, New Tai Lue and Tai Viet reorder in ways that are not recorded, and U+FDFA and U+FDFB are whole phrases.
const LEFT_OUT = /[\p{Cn}\p{Co}\p{Cs}\p{sc=Tibt}\p{sc=Talu}\p{sc=Tavt}\ufdfa\ufdfb]/u;
const characters = [...span(0, 0xfffd), ...span(0x1d400, 0x1d7ff), ...span(0x1f000, 0x1faff), ...span(0xe0020, 0xe007f)]
  .filter((c) => !LEFT_OUT.test(c));
const singles = characters.filter((c) => c.normalize("NFD") === c);
const pairs = (/** @type {string[]} */ a, /** @type {string[]} */ b) => a.flatMap((x) => b.map((y) => x + y));
const latin = [...span(65, 90), ...span(97, 122)];
const sequences = [...new Set([
  ...characters.filter((c) => !/\p{sc=Hang}/u.test(c)).map((c) => c.normalize("NFD")).filter((s) => [...s].length > 1),
  ...pairs(latin, [...latin, ...span(0x300, 0x331), "·", "z\u030c", "Z\u030c"]),
  ...["dzs", "ccs", "ddz", "ddzs", "ggy", "lly", "nny", "ssz", "tty", "zzs"].flatMap((s) =>
    [s, s[0].toUpperCase() + s.slice(1), s.slice(0, 2).toUpperCase() + s.slice(2), s.toUpperCase()]),
  ...pairs(span(0xe40, 0xe44), span(0xe01, 0xe2e)), ...pairs(span(0xec0, 0xec4), span(0xe81, 0xeae)),
  ...pairs([...span(0x3041, 0x30fa), ...span(0xff66, 0xff9d)].map((c) => c.normalize("NFD")),
    ["ー", "ｰ", "ゝ", "ヽ", "ゝ\u3099", "ヽ\u3099"]),
  ...pairs(span(0x628, 0x6d2), ["ھ"]), ...pairs(span(0xb95, 0xbb9), ["\u0bcd"]), "க்ஷ", "ক্ষ", "\u0e4d\u0e32",
])].filter((s) => !LEFT_OUT.test(s));

/** Gives the index of the last item that passes, of a list in which those come first. */
function lastPassing(/** @type {number} */ length, /** @type {(i: number) => boolean} */ passes) {
  let [low, high] = [-1, length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (passes(middle)) low = middle;
    else high = middle;
  }
  return low;
}

/** @param {string[]} sorted @param {(a: string, b: string) => number} compare */
function groups(sorted, compare) {
  const all = [];
  for (const unit of sorted) {
    if (all.length > 0 && compare(all.at(-1)[0], unit) === 0) all.at(-1).push(unit);
    else all.push([unit]);
  }
  return all;
}

/** @param {string} locale @param {boolean} withHan Whether to include the Han characters, not just the first. */
export function recordCollation(locale, withHan) {
  const comparer = (/** @type {object} */ o) => new Intl.Collator(locale, { ignorePunctuation: false, ...o }).compare;
  const [base, accent, cased, full] = ["base", "accent", "case", "variant"].map((s) => comparer({ sensitivity: s }));
  const shifted = comparer({ ignorePunctuation: true });
  const contractions = sequences.filter((s) => full(s, [...s].join(JOINER)) !== 0);
  const units = [...singles.filter((c) => withHan || c === "一" || !/[\p{sc=Han}\u3200-\u33ff]/u.test(c)),
    ...contractions].filter((u) => withHan || u === "一" || base(u, "一") < 0 || base(u, "\u9fa0") > 0).sort(full);
  const [weightless, ...primaries] = groups(units, base);
  const [ignored, ...marks] = groups(weightless, accent);
  const weights = new Map(ignored.map((unit) => [unit, [[], [], []]]));
  marks.forEach((group, i) => groups(group, full).forEach((same, j) =>
    same.forEach((unit) => weights.set(unit, [[], [(i + 2) * STEP], [(j + 1) * STEP]]))));

  // A letter has a primary weight of its own. Any other group is an expansion, which sorts as a run of letters.
  const letters = [], expansions = [];
  for (const group of primaries) {
    const isLetter = letters.length === 0 || base(group[0], letters.at(-1)[0] + JOINER + "\uffff") > 0;
    (isLetter ? letters : expansions).push(group);
  }
  const text = (/** @type {string[]} */ list) => list.join(JOINER);
  const variants = new Map();
  const variantsOf = (/** @type {number} */ i) => variants.get(i) ??
    variants.set(i, groups(groups(letters[i], accent)[0], full).map((same) => same[0])).get(i);

  /** Weighs a group by where its units fall among accented and cased forms of the letters that it sorts as. */
  function weigh(/** @type {string[]} */ group, /** @type {number[]} */ run) {
    const plain = run.map((i) => letters[i][0]);
    // In rising order: no mark, then each mark after the last letter, then each after the one before, and so on.
    const place = (/** @type {number} */ n) =>
      [run.length - Math.floor((n - 1) / marks.length), (n - 1) % marks.length];
    const marked = (/** @type {number} */ n) =>
      (n === 0 ? plain : plain.toSpliced(place(n)[0], 0, marks[place(n)[1]][0]));
    let lastMark = -1, markGap = 0;
    for (const alike of groups(group, accent)) {
      const n = accent(alike[0], text(plain)) <= 0 ? 0
        : lastPassing(run.length * marks.length + 1, (i) => accent(text(marked(i)), alike[0]) <= 0);
      markGap = accent(text(marked(n)), alike[0]) === 0 ? 0 : n === lastMark ? markGap + 1 : 1;
      lastMark = n;
      const secondary = run.map(() => STEP);
      if (n > 0) secondary.splice(place(n)[0], 0, (place(n)[1] + 2) * STEP);
      secondary[n > 0 ? place(n)[0] : run.length - 1] += markGap;
      const firsts = variantsOf(run[0]), form = (/** @type {number} */ i) => text(marked(n).with(0, firsts[i]));
      let lastFirst = -2, firstGap = 0;
      for (const same of groups(alike, full)) {
        const first = lastPassing(firsts.length, (i) => full(form(i), same[0]) <= 0);
        firstGap = first >= 0 && full(form(first), same[0]) === 0 ? 0 : first === lastFirst ? firstGap + 1 : 1;
        lastFirst = first;
        const tertiary = secondary.map(() => STEP).with(0, (first + 1) * STEP + firstGap + (first < 0 ? 1 : 0));
        for (const unit of same) weights.set(unit, [run.map((i) => i + 1), secondary, tertiary]);
      }
    }
  }
  letters.forEach((group, i) => weigh(group, [i]));
  for (const group of expansions) {
    const run = [], spelt = (/** @type {number[]} */ list) => text(list.map((i) => letters[i][0]));
    while (run.length < 8 && base(spelt(run), group[0]) < 0) {
      run.push(lastPassing(letters.length, (i) => base(spelt([...run, i]), group[0]) <= 0));
      if (run.at(-1) < 0) break;
    }
    if (run.at(-1) >= 0 && base(spelt(run), group[0]) === 0) weigh(group, run);
  }

  // A page holds 128 code points. A plain letter is stored as the step from the primary weight before it.
  const table = new Table(), pages = new Map(), longer = new Map();
  const upperFirst = new Intl.Collator(locale).resolvedOptions().caseFirst === "upper";
  /** @param {string} unit */
  function entry(unit) {
    const [primary, secondary, tertiary] = weights.get(unit);
    const order = cased(unit, text(primary.map((p) => variantsOf(p - 1).at(0))));
    const hasCases = primary.length > 0 && variantsOf(primary[0] - 1).some((v) => cased(v, letters[primary[0] - 1][0]));
    return [primary, secondary, tertiary, Number(hasCases && upperFirst ? order === 0 : order !== 0)];
  }
  for (const unit of contractions.filter((u) => weights.has(u))) {
    const [first] = unit;
    longer.set(first, { ...longer.get(first), [unit]: entry(unit) });
  }
  for (const unit of singles.filter((u) => weights.has(u))) {
    const code = unit.codePointAt(0), found = entry(unit), [primary] = found;
    if (!pages.has(code >> 7)) pages.set(code >> 7, { last: 0, entries: Array(128).fill(null) });
    const page = pages.get(code >> 7);
    const isPlain = !longer.has(unit) && String(found) === `${primary[0]},${STEP},${STEP},0`;
    page.entries[code & 127] = isPlain ? primary[0] - page.last
      : longer.has(unit) ? [...found, longer.get(unit)] : found;
    if (isPlain) page.last = primary[0];
  }
  for (const [number, page] of pages) table.set(String(number), page.entries);
  const { caseFirst, ignorePunctuation } = new Intl.Collator(locale).resolvedOptions();
  table.set("about", {
    caseFirst, ignorePunctuation, withHan, zero: weights.get("0")[0][0], han: weights.get("一")[0][0],
    lastPunctuation: letters.findLastIndex(([unit]) => shifted(unit, "") === 0) + 1,
  });
  return table;
}
