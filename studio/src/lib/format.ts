const UNITS = [["d", 86_400], ["h", 3_600], ["m", 60], ["s", 1]] as const;

/** Milliseconds since 1970, with the microseconds that `Date.parse` would drop. */
export function instant(time: string): number {
  const beyondMilliseconds = /\.\d{3}(\d+)/.exec(time)?.[1];
  return Date.parse(time) + (beyondMilliseconds ? Number(`0.${beyondMilliseconds}`) : 0);
}

export function duration(ms: number): string {
  if (ms < 9.95) return `${Number(Math.max(ms, 0).toFixed(1))}ms`;
  if (ms < 999.5) return `${Math.round(ms)}ms`;
  if (ms < 59_950) return `${Number((ms / 1000).toPrecision(3))}s`;
  return wholeSeconds(Math.round(ms / 1000), 2);
}

/** A length of time in its largest unit, or its two largest. */
export function wholeSeconds(seconds: number, units: 1 | 2): string {
  const first = UNITS.findIndex(([, size]) => seconds >= size);
  if (first < 0) return "0s";
  const parts: string[] = [];
  let left = seconds;
  for (const [name, size] of UNITS.slice(first, first + units)) {
    if (left >= size) parts.push(`${Math.floor(left / size)}${name}`);
    left %= size;
  }
  return parts.join(" ");
}

const dateFormat = new Intl.DateTimeFormat(undefined, {
  year: "numeric", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit",
  hourCycle: "h23", timeZoneName: "short",
});
const clockFormat = new Intl.DateTimeFormat(undefined, {
  hour: "2-digit", minute: "2-digit", second: "2-digit", fractionalSecondDigits: 3, hourCycle: "h23",
});
const countFormat = new Intl.NumberFormat("en");

export const dateTime = (time: string): string => dateFormat.format(Date.parse(time));
export const clockTime = (time: string): string => clockFormat.format(Date.parse(time));
export const count = (n: number): string => countFormat.format(n);
export const plural = (n: number, noun: string): string => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** Shortens an id that the service made to its end, since it begins with the time. A caller's own id stays whole. */
export const shortId = (id: string): string => (/^[0-9a-f]{32,}$/.test(id) ? `…${id.slice(-10)}` : id);
export const shortVersion = (version: string): string => version.replace(/^src:/, "").slice(0, 8);
