import { hasEnded } from "@satay/client";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { satay, type Run } from "../lib/api";
import { runHref } from "../lib/route";
import { Dialog, type Closable } from "../ui/Dialog";
import { TextField } from "../ui/Field";
import { Notice } from "../ui/Notice";
import type { Done } from "../ui/Outcome";
import { Check } from "../ui/parts";

export function ReasonField(props: { value: string; onChange: (reason: string) => void }): JSX.Element {
  return <TextField label="Reason" hint="Optional. It goes on the journal." {...props} />;
}

export function GracefulCheck(props: { checked: boolean; onChange: (graceful: boolean) => void }): JSX.Element {
  return (
    <Check {...props} hint="Attempts in flight finish, and the workflow's shielded calls may undo its work.">
      Let it clean up first
    </Check>
  );
}

export function CancelDialog({ run, onClose }: Closable & { run: Run }): JSX.Element {
  const id = run.run_id;
  const [reason, setReason] = useState("");
  const [graceful, setGraceful] = useState(false);
  const [stop, setStop] = useState(false);
  const cancel = async (): Promise<Done> => {
    // The page may be behind the run, so only the service can tell whether it has begun to clean up.
    const request = { reason: reason.trim() || undefined, graceful: graceful && !stop, unless_cancelling: !stop };
    const after = await satay().cancel(id, request);
    if (!request.graceful && !stop && after.cancelling && !hasEnded(after)) {
      throw new Error("The run has begun to clean up meanwhile, and has been left to that.");
    }
    if (hasEnded(after) && after.status !== "cancelled") {
      throw new Error(`Too late: the run has already ${after.status}.`);
    }
    return {
      words: hasEnded(after) ? "The run has been cancelled." : "The run has been told to cancel.",
      address: after.run_id === id ? undefined : runHref(after.run_id), // It has continued as a new run meanwhile.
    };
  };
  if (run.cancelling) {
    return (
      <Dialog title="Stop this run's clean-up" submit="Stop the clean-up" ready={stop} danger onSubmit={cancel}
        onClose={onClose}>
        <Notice tone="warn" icon="warning">
          <strong>The run is cleaning up, and will end by itself</strong>
          <p>Close this to let it finish. If you stop it, what it has yet to undo, such as a charge, stays done.</p>
        </Notice>
        <ReasonField value={reason} onChange={setReason} />
        <Check checked={stop} onChange={setStop}>End it now, with its clean-up unfinished</Check>
      </Dialog>
    );
  }
  return (
    <Dialog title="Cancel this run" submit="Cancel the run" danger onSubmit={cancel} onClose={onClose}>
      <p>Its attempts in flight, its timers and its children stop. What its calls have already done stays done.</p>
      <ReasonField value={reason} onChange={setReason} />
      <GracefulCheck checked={graceful} onChange={setGraceful} />
    </Dialog>
  );
}
