// Short names for the generated types.

import type { components, operations } from "./schema.js";

/** Every schema of the API, by name: `Schemas["Tree"]`. */
export type Schemas = components["schemas"];

export type Run = Schemas["Run"];
export type RunSummary = Schemas["RunSummary"];
export type RunStatus = Schemas["RunStatus"];
export type RunEvent = Schemas["Event"];
export type Problem = Schemas["Problem"];

/** The filters of the list of runs. `limit` is the size of a page. */
export type RunQuery = NonNullable<operations["listRuns"]["parameters"]["query"]>;
/** Where to begin in a journal. `limit` is the size of a page. */
export type EventQuery = NonNullable<operations["listRunEvents"]["parameters"]["query"]>;

/** Tells whether a run's status is one that never changes. */
export function hasEnded(run: { status: RunStatus }): boolean {
  return run.status === "completed" || run.status === "failed" || run.status === "cancelled";
}
