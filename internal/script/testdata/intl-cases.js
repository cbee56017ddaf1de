// FormatJS has the words and symbols of CLDR 49, and Node those of CLDR 48. So its whole output is compared only in
// these locales, and for units and currencies that the two write alike. Digits are compared in every locale.
const SAME_WORDS = ["en", "en-GB", "en-CA", "de", "de-CH", "fr", "it", "pl", "ru", "sv", "ko"];
const WORDED = ["number", "exact", "plural", "list", "relative"];

/**
 * Makes seeded calls of Intl, and gives each as its description and its result. It runs in Node and in a workflow.
 * @param {{seed: number, count: number, locales: string[], zones: string[], old: boolean}} input With old, calls
 *   whose results have changed between Node 20 and Node 26, which the tables come from, are left out.
 */
export default function ({ seed, count, locales, zones, old }) {
  const below = (n) => Math.floor((seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32 * n);
  const pick = (list) => list[below(list.length)];
  const some = (percent, fields) => Object.fromEntries(
    Object.entries(fields).filter(() => below(100) < percent).map(([name, values]) => [name, pick(values)]));
  const widths = ["narrow", "short", "long"], numeric = ["numeric", "2-digit"], flags = [true, false];
  const styles = ["full", "long", "medium", "short"];
  const amount = () => pick([1, 1, -1]) * pick([below(30), below(1e5) / 1000, below(1e4) * 10 ** below(14),
    below(2000) / 8, 10 ** below(13) - pick([0, 0.001, 1]), below(100) / 1e5, 0]);
  const pieces = [..."aAbBcCdeEhHiIlnNoOsSuUvwyYzZ0019 -_.,'&$@áàâäåÅãæÆçčČéÉèêëğıİłñöÖøØőœßšşüÜžđþậơư",
    ..."абеёЁиійїґяαάΩאבابأकिक्षกเแ่かカがーっあ가각中文国山阿😀👍€₹½²ﬁａ\ue000\uf8ff",
    "ch", "Ch", "aa", "Aa", "ll", "cs", "dž", "lj", "ss", "ae", "10"];
  const word = () => Array.from({ length: below(4) }, () => pick(pieces)).join("");
  const time = () =>
    pick([below(56 * 365), below(56 * 365), below(2e5) - 18e4]) * 864e5 + pick([below(864e5), 432e5, 0]);
  const dateOptions = () => ({
    timeZone: pick(zones),
    ...some(15, { hourCycle: ["h11", "h12", "h23", "h24"], ...(!old && { hour12: flags }) }),
    ...(below(4) === 0 ? some(70, { dateStyle: styles, timeStyle: styles }) : {
      ...some(pick([0, 60, 90]), { year: numeric, month: [...numeric, ...widths], day: numeric }),
      ...Object.fromEntries(pick([[], ["hour", "minute"], ["hour", "minute", "second"], old ? [] : ["hour"]])
        .map((name) => [name, pick(numeric)])),
      ...some(25, { weekday: widths, timeZoneName: ["short", "long", "shortOffset", "longOffset"] }),
      ...some(6, { era: widths, dayPeriod: widths, fractionalSecondDigits: [1, 2, 3] }),
    }),
  });
  const numberOptions = () => ({
    ...pick([{}, { style: "percent" }, { notation: "compact", ...some(50, { compactDisplay: ["short", "long"] }) },
      { style: "unit", unit: pick(["meter", "day", "celsius", "megabyte", "kilometer-per-hour"]),
        unitDisplay: pick(widths) },
      { style: "currency", currency: pick(["USD", "EUR", "jpy", "GBP", "INR", "SGD", "KWD", "BRL", "SEK", "ABC"]),
        ...some(30, { currencyDisplay: ["code", "name", "narrowSymbol"], currencySign: ["accounting"] }),
        ...(!old && some(15, { notation: ["compact"] })) }]),
    ...some(12, {
      minimumIntegerDigits: [2, 5], minimumFractionDigits: [0, 1, 2], maximumFractionDigits: [0, 2, 5],
      maximumSignificantDigits: [1, 3, 6], useGrouping: [...flags, "min2"], trailingZeroDisplay: ["stripIfInteger"],
      signDisplay: ["never", "always", "exceptZero", "negative"],
      roundingMode: ["ceil", "floor", "expand", "trunc", "halfCeil", "halfFloor", "halfTrunc", "halfEven"],
    }),
    ...(!old && some(4, { roundingPriority: ["morePrecision", "lessPrecision"], minimumSignificantDigits: [1, 3] })),
  });
  const collation = () =>
    some(30, { numeric: flags, sensitivity: ["base", "accent", "case"], caseFirst: ["upper", "lower", "false"],
      ignorePunctuation: old ? [true] : flags });
  const stem = (start = word(), end = word()) => Array.from({ length: 6 }, () => start + word() + pick(["", end]));
  const sorted = (l, o, words) => words.map((a) => words.map((b) => a.localeCompare(b, l, o) + 1).join("")).join();
  if (old) locales = locales.filter((tag) => !tag.startsWith("ko"));
  const kinds = {
    date: [() => [dateOptions(), time()], (l, o, t) => new Intl.DateTimeFormat(l, o).formatToParts(t)],
    method: [() => [dateOptions(), time(), pick(["", "Date", "Time"])],
      (l, o, t, m) => new Date(t)[`toLocale${m}String`](l, o)],
    number: [() => [numberOptions(), amount()], (l, o, n) => new Intl.NumberFormat(l, o).formatToParts(n)],
    digits: [() => [{ ...numberOptions(), notation: "standard" }, amount()], (l, o, n) => new Intl.NumberFormat(l, o)
      .formatToParts(n).filter(({ type }) => /integer|decimal|fraction/.test(type)).map(({ value }) => value).join("")],
    exact: [() => [numberOptions(), `${below(1e9)}${below(1e9)}.${below(1e4)}5`],
      (l, o, n) => [new Intl.NumberFormat(l, o).format(n), BigInt(n.split(".")[0]).toLocaleString(l, o)]],
    order: [() => [collation(), stem()], sorted],
    plural: [() => [some(50, { type: ["ordinal"] }), below(130)], (l, o, n) => new Intl.PluralRules(l, o).select(n)],
    list: [() => [some(50, { type: ["disjunction", "unit"], style: widths }), stem().slice(below(7))],
      (l, o, items) => new Intl.ListFormat(l, o).format(items)],
    relative: [() => [some(50, { numeric: ["auto"], style: widths }), pick([below(7) - 3, below(999) / 4]),
      pick(["day", "years"])], (l, o, n, unit) => new Intl.RelativeTimeFormat(l, o).formatToParts(n, unit)],
    // V8 takes the letters of a pattern's words for fields, so their widths are not compared.
    resolvedDate: [() => [dateOptions()], (l, o) => Object.entries(new Intl.DateTimeFormat(l, o).resolvedOptions())
      .filter(([name]) => /^(locale|calendar|numberingSystem|timeZone|hourCycle|hour12|\w+Style)$/.test(name))],
    resolvedOrder: [() => [collation()], (l, o) => ({ ...new Intl.Collator(l, o).resolvedOptions(), collation: null })],
  };
  return Array.from({ length: count }, () => {
    const kind = pick([...Object.keys(kinds), "date", "number", "order"]), [make, call] = kinds[kind];
    const args = [pick(WORDED.includes(kind) ? SAME_WORDS : locales), ...make()];
    let result;
    try {
      // Node 20 has a narrow space in the parts of a time, where format and later versions have a plain one.
      result = JSON.stringify(call(...args), (key, value) =>
        (old && kind === "date" && key === "value" ? value.replaceAll("\u202f", " ") : value));
    } catch (error) {
      result = /not supported in a workflow/.test(error.message) ? "refused" : error.name;
    }
    return [`${kind} ${JSON.stringify(args)}`, result];
  });
}
