import { ApiError, type RecoveryPlan } from "@satay/client";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { satay, type Run } from "../lib/api";
import { go, runHref } from "../lib/route";
import { Dialog, type Closable } from "../ui/Dialog";
import { Notice } from "../ui/Notice";
import { Check, RunLink, useSome } from "../ui/parts";
import { VersionField } from "./VersionField";

/** The refusals that `force` overrides, each with when it is safe to. */
const FORCEABLE: Record<string, string> = {
  MayHaveCompensatedError: "Only if you have checked the reason for the refusal. Work that the run has undone still " +
    "counts as done, and a run that can only end the same way still does.",
  ChildDeletedError: "Only if the deleted child's work may be done again.",
};

function SentAgain({ plan }: { plan: RecoveryPlan }): JSX.Element {
  const [calls, more] = useSome(plan.would_send, 5, 100);
  if (calls.length === 0) return <p>If forced, it begins by sending no call again.</p>;
  return (
    <p>
      If forced, it sends again:
      {calls.map((call) => <span key={`${call.run_id} ${call.identity}`}> <code>{call.identity}</code></span>)} {more}
    </p>
  );
}

export function RetryDialog({ run, onClose }: Closable & { run: Run }): JSX.Element {
  const [version, setVersion] = useState("");
  const [refusal, setRefusal] = useState<ApiError>();
  const [force, setForce] = useState(false);
  const retry = async (): Promise<void> => {
    try {
      go(runHref((await satay().retry(run.run_id, { code_version: version || undefined, force })).run_id));
    } catch (error) {
      if (error instanceof ApiError && error.code in FORCEABLE) setRefusal(error);
      throw error;
    }
  };
  // A refusal was of one version. Another may need no force, or be refused for a reason that has not been read.
  const chooseVersion = (chosen: string): void => {
    setVersion(chosen);
    setRefusal(undefined);
    setForce(false);
  };
  return (
    <Dialog title="Retry this run" submit="Retry" danger={force} onSubmit={retry} onClose={onClose}>
      <p>
        A new run goes on from {run.status === "completed" ? "the first call that failed" : "where this one stopped"}.
        It keeps the completed calls, the earlier failures that the workflow got past, the events, and the time left on
        timers. Calls that are redone go out, under their first idempotency keys.
      </p>
      {run.parent_run_id && (
        <Notice tone="warn" icon="warning">
          <p>
            This leaves its parent <RunLink id={run.parent_run_id} /> as it is. If the parent failed because of this
            run, retry the parent, which retries both.
          </p>
        </Notice>
      )}
      <VersionField run={run} usual="own" value={version} onChange={chooseVersion} />
      {refusal?.plan && <SentAgain plan={refusal.plan} />}
      {refusal && <Check checked={force} onChange={setForce} hint={FORCEABLE[refusal.code]}>Force the retry</Check>}
    </Dialog>
  );
}
