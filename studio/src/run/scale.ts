import { duration } from "../lib/format";

/** A stretch in which nothing happened is folded if it is this long, and dwarfs all that stays unfolded. */
const LEAST_FOLD_MS = 5000;
const DWARFS = 4;
const MOST_FOLDS = 6;
const FOLD_PERCENT = 30;
const ALL_FOLDS_PERCENT = 54;
const LEAST_TICK_GAP_PERCENT = 12;
const ROUND_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200];
const DAY_MS = 86_400_000;

interface Stretch {
  from: number;
  to: number;
}

export interface Fold {
  left: number;
  width: number;
  label: string;
}

/** A time axis. Places on it are percentages of its width. */
export interface Scale {
  at: (time: number) => number;
  ticks: { left: number; label: string }[];
  folds: Fold[];
  /** Whether the run has stretches to fold, folded or not. */
  foldable: boolean;
}

function idleStretches(times: Float64Array, total: number): Stretch[] {
  const gaps: Stretch[] = [];
  times.forEach((to, i) => {
    const from = times[i - 1] ?? to;
    if (to - from >= LEAST_FOLD_MS) gaps.push({ from, to });
  });
  gaps.sort((a, b) => b.to - b.from - (a.to - a.from));
  let rest = total;
  let taken = 0;
  gaps.slice(0, MOST_FOLDS).forEach(({ from, to }, i) => {
    rest -= to - from;
    if (rest >= 1 && to - from > DWARFS * rest) taken = i + 1;
  });
  return gaps.slice(0, taken).sort((a, b) => a.from - b.from);
}

function roundStep(leastMs: number): number {
  const seconds = ROUND_SECONDS.find((step) => step * 1000 >= leastMs);
  if (leastMs > 500 && seconds !== undefined) return seconds * 1000;
  const unit = seconds === undefined ? DAY_MS : 1;
  const power = 10 ** Math.floor(Math.log10(leastMs / unit)) * unit;
  return power * ([1, 2, 5].find((factor) => factor * power >= leastMs) ?? 10);
}

/**
 * Makes the axis for a run in which something happened at each of `times`, which are sorted. With `fold`, a wait of
 * hours gets a narrow band, so that calls of milliseconds around it can still be read.
 */
export function makeScale(times: Float64Array, fold: boolean): Scale {
  const start = times[0] ?? 0;
  const total = Math.max((times.at(-1) ?? start) - start, 1);
  const idle = idleStretches(times, total);
  const folded = fold ? idle : [];
  const width = Math.min(FOLD_PERCENT, ALL_FOLDS_PERCENT / folded.length);
  const perMs = (100 - width * folded.length) / folded.reduce((rest, { from, to }) => rest - (to - from), total);

  const at = (time: number): number => {
    let place = (time - start) * perMs;
    for (const { from, to } of folded) {
      const inside = Math.min(Math.max(time - from, 0), to - from);
      place += (inside / (to - from)) * width - inside * perMs;
    }
    return Math.min(Math.max(place, 0), 100);
  };

  // Past a fold, round times since the start would all read the same, so they count from the fold's end.
  const ticks: Scale["ticks"] = [{ left: 0, label: "0" }];
  const step = roundStep(LEAST_TICK_GAP_PERCENT / perMs);
  [start, ...folded.map(({ to }) => to)].forEach((origin, i) => {
    const last = at(folded[i]?.from ?? start + total) - LEAST_TICK_GAP_PERCENT / 2;
    for (let n = 1; at(origin) + n * step * perMs <= last; n++) {
      ticks.push({ left: at(origin) + n * step * perMs, label: `${i > 0 ? "+" : ""}${duration(n * step)}` });
    }
  });

  const folds = folded.map(({ from, to }) => ({ left: at(from), width, label: duration(to - from) }));
  return { at, ticks, folds, foldable: idle.length > 0 };
}
