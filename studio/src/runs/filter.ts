import type { RunStatus } from "@satay/client";
import type { RunFilter } from "../lib/api";
import { now } from "../lib/clock";
import { here } from "../lib/route";

export const PERIODS: [code: string, words: string, minutes: number][] = [
  ["15m", "in the last 15 minutes", 15], ["1h", "in the last hour", 60],
  ["24h", "in the last 24 hours", 24 * 60], ["7d", "in the last 7 days", 7 * 24 * 60],
];

/** The address of the list's first page with a change to its filter. */
export const refined = (changes: Parameters<typeof here>[0]): string => here({ ...changes, cursor: null });

/** Adds a label to the filter. A run has one value for each name, so it takes the place of any other of its name. */
export function withLabel(labels: string[], label: string): string {
  const name = label.slice(0, label.indexOf(":") + 1) || label;
  return refined({ label: [...labels.filter((other) => !other.startsWith(name)), label] });
}

/** The filter that an address stands for at this moment. The service judges whether its parts are valid. */
export function filterOf(query: URLSearchParams): RunFilter {
  const given = (name: string): string | undefined => query.get(name) || undefined;
  const all = (name: string): string[] | undefined => (given(name) ? query.getAll(name) : undefined);
  const minutes = PERIODS.find(([code]) => code === query.get("ended"))?.[2];
  return {
    status: all("status") as RunStatus[] | undefined,
    workflow: given("workflow"),
    label: all("label"),
    error_type: given("error_type"),
    forked_from: given("forked_from"),
    parent_run_id: given("parent_run_id"),
    code_version: given("code_version"),
    lane: given("lane"),
    queued_task: given("queued_task"),
    id: given("id"),
    retried: given("retried") ? query.get("retried") === "true" : undefined,
    finished_after: minutes ? new Date(now() - minutes * 60_000).toISOString() : given("finished_after"),
    finished_before: given("finished_before"),
  } satisfies Record<keyof RunFilter, unknown>;
}

const NAMES = [...Object.keys(filterOf(new URLSearchParams())), "ended", "limit", "cursor"];
const CHOICES = new Map([["retried", ["true", "false"]], ["ended", [...PERIODS.map(([code]) => code), "between"]]]);

/** Finds a part of an address that `filterOf` would pass over, so that the list would have more runs than it says. */
export function flawIn(query: URLSearchParams): { name: string; words: string } | undefined {
  for (const [name, value] of query) {
    const choices = CHOICES.get(name);
    if (!NAMES.includes(name)) return { name, words: `There is no such filter. There are: ${NAMES.join(", ")}.` };
    if (value && choices?.includes(value) === false) return { name, words: `It must be ${choices.join(" or ")}.` };
    if (name === "status" || name === "label") continue;
    if (query.getAll(name).length > 1) return { name, words: "It can be given only once." };
    if (name === "finished_after" && PERIODS.some(([code]) => code === query.get("ended"))) {
      return { name, words: "It cannot be given together with a period in ended." };
    }
  }
  return undefined;
}

export const isFiltered = (filter: RunFilter): boolean => Object.values(filter).some((part) => part !== undefined);
