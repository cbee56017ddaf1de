import type { JSX } from "preact";
import { useNow } from "../lib/clock";
import { dateTime, duration, instant, wholeSeconds } from "../lib/format";

export function Ago({ time }: { time: string }): JSX.Element {
  const seconds = Math.floor((useNow(1000) - Date.parse(time)) / 1000);
  const text = seconds < 5 ? "just now" : `${wholeSeconds(seconds, 1)} ago`;
  return <time dateTime={time} title={dateTime(time)}>{text}</time>;
}

export function Countdown({ to }: { to: number }): JSX.Element {
  const seconds = Math.ceil((to - useNow(250)) / 1000);
  const time = new Date(to).toISOString();
  const text = seconds > 0 ? `in ${wholeSeconds(seconds, 2)}` : "now";
  return <time class="countdown" dateTime={time} title={dateTime(time)}>{text}</time>;
}

/** How long something took, or has taken so far. */
export function Elapsed({ from, to }: { from: string; to: string | null }): JSX.Element {
  const now = useNow(to === null ? 1000 : undefined);
  if (to === null) return <>{wholeSeconds(Math.floor((now - instant(from)) / 1000), 2)}</>;
  return <>{duration(instant(to) - instant(from))}</>;
}
