import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { satay, type Run } from "../lib/api";
import { runHref } from "../lib/route";
import { Dialog, type Closable } from "../ui/Dialog";
import { Notice } from "../ui/Notice";
import type { Done } from "../ui/Outcome";
import { ReasonField } from "./CancelDialog";

export const PAUSE_WORDS = "A paused run starts nothing. Attempts in flight go on, and their outcomes are kept for " +
  "it, as are its events and the timers that come due. Its children are not paused.";
export const RESUME_WORDS = "A resumed run goes on with all that was kept for it, and overdue timers fire at once.";

/** The run that was changed is another if the one shown has continued as new meanwhile. */
const outcome = (shown: Run, changed: Run): Done => ({
  words: `The run is ${changed.status}.`,
  address: changed.run_id === shown.run_id ? undefined : runHref(changed.run_id),
});

export function PauseDialog({ run, onClose }: Closable & { run: Run }): JSX.Element {
  const [reason, setReason] = useState("");
  const pause = async (): Promise<Done> =>
    outcome(run, await satay().pause(run.run_id, { reason: reason.trim() || undefined }));
  return (
    <Dialog title="Pause this run" submit="Pause" onSubmit={pause} onClose={onClose}>
      <p>{PAUSE_WORDS}</p>
      {run.cancelling && <Notice tone="warn" icon="warning">Its clean-up waits too, until you resume it.</Notice>}
      <ReasonField value={reason} onChange={setReason} />
    </Dialog>
  );
}

export function ResumeDialog({ run, onClose }: Closable & { run: Run }): JSX.Element {
  const resume = async (): Promise<Done> => outcome(run, await satay().resume(run.run_id));
  return (
    <Dialog title="Resume this run" submit="Resume" onSubmit={resume} onClose={onClose}>
      <p>{RESUME_WORDS}</p>
      {run.pause?.diverged && (
        <Notice tone="warn" icon="warning">
          The service paused it because its code parted from its journal. Unless you upgrade it first, that may recur.
        </Notice>
      )}
    </Dialog>
  );
}
