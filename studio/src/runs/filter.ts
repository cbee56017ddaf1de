import type { RunStatus } from "@satay/client";
import type { RunFilter } from "../lib/api";
import { now } from "../lib/clock";

export const PERIODS: [code: string, words: string, minutes: number][] = [
  ["15m", "in the last 15 minutes", 15], ["1h", "in the last hour", 60],
  ["24h", "in the last 24 hours", 24 * 60], ["7d", "in the last 7 days", 7 * 24 * 60],
];

/** The filter that an address stands for at this moment. The service judges whether its parts are valid. */
export function filterOf(query: URLSearchParams): RunFilter {
  const given = (name: string): string | undefined => query.get(name) || undefined;
  const minutes = PERIODS.find(([code]) => code === query.get("ended"))?.[2];
  return {
    status: given("status") as RunStatus | undefined,
    workflow: given("workflow"),
    label: query.has("label") ? query.getAll("label") : undefined,
    error_type: given("error_type"),
    forked_from: given("forked_from"),
    lane: given("lane"),
    retried: query.get("retried") === "false" ? false : undefined,
    finished_after: minutes ? new Date(now() - minutes * 60_000).toISOString() : given("finished_after"),
    finished_before: given("finished_before"),
  };
}

export const isFiltered = (filter: RunFilter): boolean => Object.values(filter).some((part) => part !== undefined);
