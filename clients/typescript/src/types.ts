// Short names for the generated types.

import type { components, operations } from "./schema.js";

/** Every schema of the API, by name: `Schemas["Tree"]`. */
export type Schemas = components["schemas"];

export type Run = Schemas["Run"];
export type RunSummary = Schemas["RunSummary"];
export type RunStatus = Schemas["RunStatus"];
export type RunEvent = Schemas["Event"];
/**
 * One message of a feed: a state, an emitted value, or the end of a run. `Emitted` maps each type to its value's type.
 * `id` is what `after` takes.
 */
export type FeedItem<State = unknown, Emitted = Record<string, unknown>> = { id: string } & (
  | { state: State }
  | { [Type in keyof Emitted]: { type: Type; value: Emitted[Type] } }[keyof Emitted]
  | { status: "completed" | "failed" | "cancelled" }
);
export type Problem = Schemas["Problem"];
/** The body of a retry or of its plan. The method says whether it is a dry run. */
export type RetryRequest = Omit<Schemas["RetryRunRequest"], "dry_run">;
/** The body of a fork or of its plan. The method says whether it is a dry run. */
export type ForkRequest = Omit<Schemas["ForkRunRequest"], "dry_run">;
/** What a retry or fork would do: where it is cut, and which calls are sent again. */
export type RecoveryPlan = Required<Pick<Problem, "cut" | "would_send" | "may_send">>;

/** The filters of the list of runs. `limit` is the size of a page. */
export type RunQuery = Omit<NonNullable<operations["listRuns"]["parameters"]["query"]>, "status"> & {
  /** One status, or several of which a run must have any. */
  status?: Schemas["RunStatus"] | Schemas["RunStatus"][];
};
/** The run to compare with. `limit` is the size of a page. */
export type CompareQuery = operations["compareRuns"]["parameters"]["query"];
/** Where to begin in a journal. `limit` is the size of a page. */
export type StatsQuery = NonNullable<operations["getStats"]["parameters"]["query"]>;
export type UnreadQuery = NonNullable<operations["listUnreadEvents"]["parameters"]["query"]>;
export type EventQuery = NonNullable<operations["listRunEvents"]["parameters"]["query"]>;

/** Tells whether a run's status is one that never changes. */
export function hasEnded(run: { status: RunStatus }): boolean {
  return run.status === "completed" || run.status === "failed" || run.status === "cancelled";
}
