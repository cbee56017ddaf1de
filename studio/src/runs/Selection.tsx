import { hasEnded } from "@satay/client";
import type { JSX } from "preact";
import type { Verb } from "../actions/BulkDialog";
import type { RunSummary } from "../lib/api";
import { count, shortId } from "../lib/format";
import type { IconName } from "../ui/Icon";
import { Button } from "../ui/parts";

const isLive = (run: RunSummary): boolean => !hasEnded(run);

/** Each action, with the runs for which it is worth offering. */
const OFFERS: [Verb, IconName, (run: RunSummary) => boolean][] = [
  ["Retry", "retry", (run) => hasEnded(run) && !run.retried_as],
  ["Pause", "pause", (run) => isLive(run) && !run.pause],
  ["Resume", "play", (run) => isLive(run) && run.pause !== null],
  ["Upgrade", "swap", isLive],
  ["Cancel", "stopped", isLive],
];

export interface Selection {
  ids: string[];
  set: (ids: string[]) => void;
}

export function SelectBox({ id, selection: { ids, set } }: { id: string; selection: Selection }): JSX.Element {
  return (
    <label class="select-run">
      <input type="checkbox" aria-label={`Select ${shortId(id)}`} checked={ids.includes(id)}
        onChange={(e) => set(e.currentTarget.checked ? [...ids, id] : ids.filter((other) => other !== id))} />
    </label>
  );
}

/** Offers the actions for the selected ones of the runs that are listed. */
export function SelectionBar({ listed, selection: { ids, set }, act }: {
  listed: RunSummary[]; selection: Selection; act: (verb: Verb, runs: RunSummary[]) => void;
}): JSX.Element | null {
  const runs = listed.filter((run) => ids.includes(run.run_id));
  if (ids.length === 0) return null;
  return (
    <section class="card selection-bar" aria-label="Selected runs">
      <strong role="status">{count(runs.length)} selected</strong>
      {runs.length < listed.length && (
        <button type="button" class="link" onClick={() => set(listed.map((run) => run.run_id))}>
          Select all {count(listed.length)}
        </button>
      )}
      <button type="button" class="link" onClick={() => set([])}>Select none</button>
      <div class="actions">
        {OFFERS.filter(([, , suits]) => runs.some(suits)).map(([verb, icon]) => (
          <Button key={verb} icon={icon} onClick={() => act(verb, runs)}>{verb}…</Button>
        ))}
      </div>
    </section>
  );
}
