import type { Schemas } from "@satay/client";
import type { JSX } from "preact";
import { instant } from "../lib/format";
import { Countdown } from "../ui/Time";

/** What holds work back changes with no event in its journal, so it is asked for this often. */
export const QUEUED_POLL_MS = 3000;

const AWAITED: Record<Schemas["QueueLimit"], string> = {
  start_at: "its start time",
  debounce: "the starts in its lane to go quiet",
  batch: "its batch to fill",
  backoff: "the end of its backoff",
  paused: "its task to be resumed",
  breaker: "an open breaker",
  concurrency: "a slot under the concurrency",
  lane_concurrency: "a slot in its lane",
  rate: "its turn under the rate",
  lane_rate: "its turn under its lane's rate",
  turn: "the work that is ahead of it",
};

/** Says what a queued run or call waits for. */
export function QueuedFor({ hold: { limit, until } }: { hold: NonNullable<Schemas["QueuedFor"]> }): JSX.Element {
  return <>It waits for {AWAITED[limit]}.{until && <> It is due <Countdown to={instant(until)} />.</>}</>;
}
