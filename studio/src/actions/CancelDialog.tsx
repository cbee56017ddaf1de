import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { satay } from "../lib/api";
import { go, runHref } from "../lib/route";
import { Dialog, type Closable } from "../ui/Dialog";
import { TextField } from "../ui/Field";
import { Check } from "../ui/parts";

export function CancelDialog({ id, onClose }: Closable & { id: string }): JSX.Element {
  const [reason, setReason] = useState("");
  const [graceful, setGraceful] = useState(false);
  const cancel = async (): Promise<void> => {
    const { status, run_id: cancelled } = await satay().cancel(id, { reason: reason.trim() || undefined, graceful });
    if (status === "completed" || status === "failed") throw new Error(`Too late: the run has already ${status}.`);
    onClose();
    if (cancelled !== id) go(runHref(cancelled)); // The run has continued as a new one meanwhile.
  };
  return (
    <Dialog title="Cancel this run" submit="Cancel the run" danger onSubmit={cancel} onClose={onClose}>
      <p>Its attempts in flight, its timers and its children stop. What its calls have already done stays done.</p>
      <TextField label="Reason" hint="Optional. It goes on the journal." value={reason} onChange={setReason} />
      <Check checked={graceful} onChange={setGraceful}
        hint="Attempts in flight finish, and the workflow's shielded calls may undo its work.">
        Let it clean up first
      </Check>
    </Dialog>
  );
}
