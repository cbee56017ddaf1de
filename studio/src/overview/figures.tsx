import type { Schemas } from "@satay/client";
import type { ComponentChildren, JSX } from "preact";
import { count, duration } from "../lib/format";
import { href, runHref } from "../lib/route";

export type Stats = Schemas["Stats"];
export type Period = Schemas["StatsPeriod"];
type Ended = Schemas["EndedRuns"];
type Window = Pick<Period, "finished_after" | "finished_before">;

export const OUTCOMES = ["completed", "failed", "cancelled"] as const;
export const LIVE = ["queued", "running", "waiting", "paused"] as const;
export const PERCENTILES = [["p50", "Median"], ["p90", "90%"], ["p99", "99%"], ["max", "Slowest"]] as const;

export const titleOf = (status: string): string => status.charAt(0).toUpperCase() + status.slice(1);
export const total = ({ completed, failed, cancelled }: Ended): number => completed + failed + cancelled;

/** The list's filters for just the time that was counted, so that the list has as many runs as the figure said. */
export const windowOf = ({ finished_after, finished_before }: Window): Window => ({ finished_after, finished_before });

interface CountProps {
  n: number;
  /** Completes the link's name for those who do not see its column. */
  what: string;
  filter: Record<string, string | undefined>;
}

/** A number of runs, which leads to them. */
export function Count({ n, what, filter }: CountProps): JSX.Element {
  if (n === 0) return <span class="muted">0</span>;
  return <a class="count" href={href(["runs"], filter)} aria-label={`${count(n)} ${what}`}>{count(n)}</a>;
}

/** A percentile, which leads to a run that took so long. */
export function Took({ run }: { run: Schemas["RunDuration"] | undefined }): JSX.Element {
  if (!run) return <span class="muted">–</span>;
  const text = duration(run.seconds * 1000);
  return run.run_id ? <a href={runHref(run.run_id)} title="Open a run that took this long">{text}</a> : <>{text}</>;
}

interface PanelProps {
  title: string;
  /** How many rows the service left out. */
  leftOut?: number;
  children: ComponentChildren;
}

export function Panel({ title, leftOut = 0, children }: PanelProps): JSX.Element {
  return (
    <section class="card" aria-label={title}>
      <div class="toolbar"><h2>{title}</h2></div>
      {children}
      {leftOut > 0 && <p class="card-foot">And {count(leftOut)} more, with fewer runs.</p>}
    </section>
  );
}
