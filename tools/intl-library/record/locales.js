// The locales of the edition. The first region of a language is the one that the bare language stands for, and the
// tables of the others hold only what differs from it.
const regions = {
  af: "ZA", ar: "001 AE EG MA SA", bg: "BG", bn: "BD", ca: "ES", cs: "CZ", da: "DK", de: "DE AT CH LU", el: "GR",
  en: "US AE AU CA GB HK IE IN KE MY NG NZ PH PK SG ZA", es: "ES 419 AR CL CO MX PE US", et: "EE", fi: "FI",
  fil: "PH", fr: "FR BE CA CH LU", he: "IL", hi: "IN", hr: "HR", hu: "HU", id: "ID", it: "IT CH", ja: "JP", ko: "KR",
  lt: "LT", lv: "LV", ms: "MY", nb: "NO", nl: "NL BE", pl: "PL", pt: "BR PT", ro: "RO", ru: "RU", sk: "SK", sl: "SI",
  sr: "RS", sv: "SE FI", sw: "TZ KE", ta: "IN", th: "TH", tr: "TR", uk: "UA", ur: "PK", vi: "VN", zh: "CN HK SG TW",
};

/** @type {string[][]} The locales of each language. */
export const families = Object.entries(regions).map(([language, list]) =>
  list.split(" ").map((region) => `${language}-${region}`));

/** @type {Record<string, string>} Other tags, and the locale whose tables each uses. */
export const aliases = {
  ...Object.fromEntries(families.map(([first]) => [first.split("-")[0], first])),
  no: "nb-NO", "zh-Hans": "zh-CN", "zh-Hans-CN": "zh-CN", "zh-Hans-SG": "zh-SG",
  "zh-Hant": "zh-TW", "zh-Hant-TW": "zh-TW", "zh-Hant-HK": "zh-HK",
};
