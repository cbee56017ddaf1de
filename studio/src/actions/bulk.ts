import { ApiError, hasEnded, type Schemas } from "@satay/client";
import { satay, type Run, type RunFilter } from "../lib/api";
import type { RetryOptions } from "./RetryFields";

/** How many runs are read at once. */
const READ_TOGETHER = 20;

/** What an action on many runs did with one of them, or in a dry run would do. */
export interface Row {
  id: string;
  /** Why the run is left alone, if it is. */
  left?: string | undefined;
  sends?: Schemas["SentCall"][] | undefined;
  retriedAs?: string | null;
}

export interface Report {
  rows: Row[];
  /** More runs match the filter than one request takes. */
  more?: boolean;
}

/** Which runs to act on, and whether only to ask what would be done. */
export interface Batch {
  run_ids: string[];
  dry_run: boolean;
}

export async function retryRuns(
  which: Batch | { filter: RunFilter; dry_run: true }, options: RetryOptions,
): Promise<Report> {
  const { runs, more } = await satay().retryAll({ ...which, ...options });
  const rows = runs.map(({ run_id: id, detail, would_send: sends, retried_as: retriedAs }) => (
    { id, sends, retriedAs, left: detail ?? (which.dry_run && retriedAs ? "It has been retried already." : undefined) }
  ));
  return { rows, more };
}

async function readRun(id: string): Promise<Run | undefined> {
  try {
    return await satay().get(id);
  } catch (error) {
    if (error instanceof ApiError && error.code === "UnknownRunError") return undefined;
    throw error;
  }
}

export interface Change {
  /** Says why a live run is to be left alone, if it is. */
  spare?: (run: Run) => string | undefined;
  send: (batch: Batch, workflow: string) => Promise<Schemas["ChangeReport"]>;
  /** Says why the service would leave a run as it is. */
  unchanged?: string;
}

/**
 * Changes those of some runs that are live, a workflow at a time. Each is read first, because the service would take
 * a run that has ended to mean its retry, which nobody has chosen.
 */
export async function changeRuns({ run_ids: ids, dry_run: dryRun }: Batch, change: Change): Promise<Report> {
  const rows = new Map<string, Row>();
  const live = new Map<string, string[]>();
  for (let at = 0; at < ids.length; at += READ_TOGETHER) {
    const some = ids.slice(at, at + READ_TOGETHER);
    const runs = await Promise.all(some.map(readRun));
    for (const [i, id] of some.entries()) {
      const run = runs[i];
      const left = !run ? "It has been deleted."
        : hasEnded(run) ? `It has ended as ${run.status}.` : change.spare?.(run);
      rows.set(id, { id, left });
      if (run && !left) live.set(run.workflow_name, [...live.get(run.workflow_name) ?? [], id]);
    }
  }
  const { unchanged = "It needs no change." } = change;
  for (const [workflow, some] of live) {
    const { runs } = await change.send({ run_ids: some, dry_run: dryRun }, workflow);
    for (const { run_id: id, outcome, detail } of runs) {
      rows.set(id, { id, left: detail ?? (outcome === "unchanged" ? unchanged : undefined) });
    }
  }
  return { rows: [...rows.values()] };
}
