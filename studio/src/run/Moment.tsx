import { createContext, type JSX } from "preact";
import { useContext } from "preact/hooks";
import type { Tree } from "../lib/api";
import { now } from "../lib/clock";
import { clockTime, dateTime } from "../lib/format";

const dayFormat = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

/** Whether the times of the run on the page need their dates. */
export const Dated = createContext(false);

export const spansDays = ({ started_at: from, finished_at: to }: Tree): boolean =>
  new Date(from).toDateString() !== new Date(to ?? now()).toDateString();

/** When something happened in a run. */
export function Moment({ time }: { time: string }): JSX.Element {
  const day = useContext(Dated) && `${dayFormat.format(Date.parse(time))} `;
  return <time dateTime={time} title={dateTime(time)}>{day}{clockTime(time)}</time>;
}
