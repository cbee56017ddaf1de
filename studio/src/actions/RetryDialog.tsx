import { ApiError, type RetryRequest, type Schemas } from "@satay/client";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { satay, type Run } from "../lib/api";
import { runHref } from "../lib/route";
import { Dialog, type Closable } from "../ui/Dialog";
import { Loaded, Notice } from "../ui/Notice";
import { Failure, type Done } from "../ui/Outcome";
import { Check, RunLink } from "../ui/parts";
import { useDryRun } from "./dryRun";
import { useRetryFields } from "./RetryFields";
import { SentAgain } from "./SentAgain";
import { useVersions, VersionField } from "./VersionField";

/** The refusals that `force` overrides, each with when it is safe to. */
const FORCEABLE: Record<string, string> = {
  MayHaveCompensatedError: "Only if you have checked the reason for the refusal. Work that the run has undone still " +
    "counts as done, and a run that can only end the same way still does.",
  ChildDeletedError: "Only if the deleted child's work may be done again.",
};

interface Plan {
  source: Schemas["RunWithPlan"];
  /** Why the retry must be forced, if it must. */
  risk?: ApiError;
}

async function planOf(id: string, request: RetryRequest, signal: AbortSignal): Promise<Plan> {
  try {
    return { source: await satay().planRetry(id, request, { signal }) };
  } catch (error) {
    if (!(error instanceof ApiError && error.code in FORCEABLE)) throw error;
    return { source: await satay().planRetry(id, { ...request, force: true }, { signal }), risk: error };
  }
}

export function RetryDialog({ run, onClose }: Closable & { run: Run }): JSX.Element {
  const id = run.run_id;
  const versions = useVersions(run.workflow_name);
  const [version, setVersion] = useState(run.code_version);
  const [options, fields] = useRetryFields();
  const request = { ...options, code_version: version === run.code_version ? undefined : version };
  const verdict = useDryRun((signal) => planOf(id, request, signal), [version, options]);
  const plan = verdict.data?.plan;
  // Force is given to one plan. Other choices may need none, or be refused for a reason that has not been read.
  const [forced, setForced] = useState<Plan>();
  const force = plan !== undefined && forced === plan;
  const earlier = run.retried_as ?? plan?.source.retried_as;
  const retry = async (): Promise<Done> => {
    const { run_id: made } = await satay().retry(id, { ...request, force });
    return { words: "The run has been retried.", address: runHref(made) };
  };
  const explained = ({ source, risk }: Plan): JSX.Element => (
    <>
      {risk && <Failure error={risk} />}
      <SentAgain plan={source} of={id} />
      {risk && (
        <Check checked={force} onChange={(on) => setForced(on ? plan : undefined)} hint={FORCEABLE[risk.code]}>
          Force the retry
        </Check>
      )}
    </>
  );
  return (
    <Dialog title="Retry this run" submit={earlier ? undefined : "Retry"} danger={force}
      ready={plan !== undefined && (force || !plan.risk)} onSubmit={retry} onClose={onClose}>
      <p>
        A new run goes on from {run.status === "completed" ? "the first call that failed" : "where this one stopped"},
        unless you choose otherwise. It keeps the calls that had completed, the events, and the time left on timers.
      </p>
      {run.parent_run_id && (
        <Notice tone="warn" icon="warning">
          <p>
            This leaves its parent <RunLink id={run.parent_run_id} /> as it is. If the parent failed because of this
            run, retry the parent, which retries both.
          </p>
        </Notice>
      )}
      {earlier ? (
        <Notice tone="quiet" icon="retry" alert><p>It has been retried as <RunLink id={earlier} />.</p></Notice>
      ) : (
        <Loaded resource={verdict} what="the dry run">
          {(data) => (data.refusal ? <Failure error={data.refusal} /> : explained(data.plan))}
        </Loaded>
      )}
      <VersionField versions={versions} own={run.code_version} value={version} onChange={setVersion} />
      {fields}
    </Dialog>
  );
}
