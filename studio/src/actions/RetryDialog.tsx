import { ApiError } from "@satay/client";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { satay, type Run } from "../lib/api";
import { go, runHref } from "../lib/route";
import { Dialog, type Closable } from "../ui/Dialog";
import { Notice } from "../ui/Notice";
import { Check, RunLink } from "../ui/parts";
import { VersionField } from "./VersionField";

/** The refusals that `force` overrides, each with when it is safe to. */
const FORCEABLE: Record<string, string> = {
  MayHaveCompensatedError: "Only if the calls after the failure undid nothing.",
  ChildDeletedError: "Only if the deleted child's work may be done again.",
};

export function RetryDialog({ run, onClose }: Closable & { run: Run }): JSX.Element {
  const [version, setVersion] = useState("");
  const [caution, setCaution] = useState<string>();
  const [force, setForce] = useState(false);
  const retry = async (): Promise<void> => {
    try {
      go(runHref((await satay().retry(run.run_id, { code_version: version || undefined, force })).run_id));
    } catch (error) {
      if (error instanceof ApiError && error.code in FORCEABLE) setCaution(FORCEABLE[error.code]);
      throw error;
    }
  };
  return (
    <Dialog title="Retry this run" submit="Retry" danger={force} onSubmit={retry} onClose={onClose}>
      <p>
        A new run goes on from the first call that did not succeed. Completed calls keep their results, and the others
        are sent again under their first idempotency keys.
      </p>
      {run.parent_run_id && (
        <Notice tone="warn" icon="warning">
          <p>
            This leaves its parent <RunLink id={run.parent_run_id} /> as it is. If the parent failed because of this
            run, retry the parent, which retries both.
          </p>
        </Notice>
      )}
      <VersionField run={run} usual="own" value={version} onChange={setVersion} />
      {caution && <Check checked={force} onChange={setForce} hint={caution}>Force the retry</Check>}
    </Dialog>
  );
}
