// The options of DateTimeFormat that choose a pattern. The tables of patterns are in the order of these lists.

export const WIDTHS = ["narrow", "short", "long"];
const NUMBERS = ["2-digit", "numeric"];

export const STYLES = ["full", "long", "medium", "short"];
export const DATE_FIELDS = {
  weekday: WIDTHS, era: WIDTHS, year: NUMBERS, month: [...NUMBERS, ...WIDTHS], day: NUMBERS,
};
export const TIME_FIELDS = {
  dayPeriod: WIDTHS, hour: NUMBERS, minute: NUMBERS, second: NUMBERS,
  timeZoneName: ["short", "long", "shortOffset", "longOffset"],
};
