import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { listWorkflows, satay, type RunFilter, type RunSummary } from "../lib/api";
import { shortVersion } from "../lib/format";
import { useResource } from "../lib/resource";
import type { Closable } from "../ui/Dialog";
import { Loaded } from "../ui/Notice";
import { Disclosure } from "../ui/parts";
import { changeRuns, retryRuns, type Batch, type Report } from "./bulk";
import { BulkDialog, type Verb } from "./BulkDialog";
import { GracefulCheck, ReasonField } from "./CancelDialog";
import { CodeDiff } from "./CodeDiff";
import { PAUSE_WORDS, RESUME_WORDS } from "./PauseDialog";
import { useRetryFields } from "./RetryFields";
import { UPGRADE_WORDS } from "./UpgradeDialog";
import { useVersions } from "./VersionField";

const RETRY_WORDS = "Each goes on in a new run from where it stopped, or if it completed, from its first failed call.";

export function RetryMatchingDialog({ filter, onClose }: Closable & { filter: RunFilter }): JSX.Element {
  const [options, fields] = useRetryFields();
  const status = filter.status ?? ["failed"];
  const about = `This takes the ${status.join(" and ")} runs that match the list's filters and have no retry yet.`;
  return (
    <BulkDialog verb="Retry" title="Retry the runs that match" about={`${about} ${RETRY_WORDS}`} onClose={onClose}
      plan={() => retryRuns({ filter: { ...filter, status, retried: false }, dry_run: true }, options)} keys={[options]}
      act={(ids) => retryRuns({ run_ids: ids, dry_run: false }, options)}>
      {fields}
    </BulkDialog>
  );
}

interface Props extends Closable {
  runs: RunSummary[];
}

/** The props of a `BulkDialog` that does something to selected runs. */
function onSelected(verb: Verb, { runs, onClose }: Props, send: (batch: Batch) => Promise<Report>) {
  return {
    verb, onClose, title: `${verb} the selected runs`,
    plan: () => send({ run_ids: runs.map((run) => run.run_id), dry_run: true }),
    act: (ids: string[]) => send({ run_ids: ids, dry_run: false }),
  };
}

function Retry(props: Props): JSX.Element {
  const [options, fields] = useRetryFields();
  const dialog = onSelected("Retry", props, (batch) => retryRuns(batch, options));
  return <BulkDialog {...dialog} about={RETRY_WORDS} keys={[options]}>{fields}</BulkDialog>;
}

function Cancel(props: Props): JSX.Element {
  const [reason, setReason] = useState("");
  const [graceful, setGraceful] = useState(false);
  const dialog = onSelected("Cancel", props, (batch) => changeRuns(batch, {
    spare: (run) => (run.cancelling ? "It is cleaning up. To stop that, open it." : undefined),
    send: (live) =>
      satay().cancelAll({ ...live, reason: reason.trim() || undefined, graceful, unless_cancelling: true }),
    unchanged: "It has ended, or begun to clean up, meanwhile.",
  }));
  return (
    <BulkDialog {...dialog} keys={[]}
      about="Each run's attempts in flight, timers and children stop. What its calls have already done stays done.">
      <ReasonField value={reason} onChange={setReason} />
      <GracefulCheck checked={graceful} onChange={setGraceful} />
    </BulkDialog>
  );
}

function Pause(props: Props): JSX.Element {
  const [reason, setReason] = useState("");
  const dialog = onSelected("Pause", props, (batch) => changeRuns(batch, {
    send: (live) => satay().pauseAll({ ...live, reason: reason.trim() || undefined }),
  }));
  return (
    <BulkDialog {...dialog} about={PAUSE_WORDS} keys={[]}>
      <ReasonField value={reason} onChange={setReason} />
    </BulkDialog>
  );
}

function Resume(props: Props): JSX.Element {
  const dialog = onSelected("Resume", props, (batch) => changeRuns(batch, { send: (live) => satay().resumeAll(live) }));
  return <BulkDialog {...dialog} about={RESUME_WORDS} keys={[]} />;
}

function VersionDiff({ run, to }: { run: RunSummary; to: string }): JSX.Element {
  return (
    <Loaded resource={useVersions(run.workflow_name)} what="the code">
      {(all) => <CodeDiff from={all.find((known) => known.code_version === run.code_version)?.source ?? ""} to={to} />}
    </Loaded>
  );
}

function Upgrade(props: Props): JSX.Element {
  // They are read once, so each run gets the version that the dialog names, whatever is deployed meanwhile.
  const workflows = useResource(listWorkflows, []);
  const newest = new Map(workflows.data?.map((workflow) => [workflow.name, workflow]));
  const dialog = onSelected("Upgrade", props, async (batch) => {
    if (!workflows.data) return { rows: [] };
    return changeRuns(batch, {
      spare: (run) => (newest.has(run.workflow_name) ? undefined : "Its workflow has been deleted."),
      send: (live, name) => satay().upgradeAll({ ...live, code_version: newest.get(name)?.code_version }),
    });
  });
  const kinds = new Map(props.runs.map((run) => [`${run.workflow_name} from ${shortVersion(run.code_version)}`, run]));
  const diffs = (): JSX.Element[] => [...kinds].flatMap(([words, run]) => {
    const to = newest.get(run.workflow_name);
    if (!to || to.code_version === run.code_version) return [];
    return (
      <Disclosure key={words} summary={`${words} to ${shortVersion(to.code_version)}`}>
        {() => <VersionDiff run={run} to={to.source} />}
      </Disclosure>
    );
  });
  return (
    <BulkDialog {...dialog} about={`Each gets its workflow's newest version. ${UPGRADE_WORDS}`} keys={[workflows.data]}>
      <Loaded resource={workflows} what="the workflows">{diffs}</Loaded>
    </BulkDialog>
  );
}

export const BULK_DIALOGS = { Retry, Cancel, Pause, Resume, Upgrade } satisfies Record<Verb, unknown>;
