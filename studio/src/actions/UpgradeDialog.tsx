import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { satay, type Run } from "../lib/api";
import { shortVersion } from "../lib/format";
import { Dialog, type Closable } from "../ui/Dialog";
import { Loaded, Notice } from "../ui/Notice";
import { Failure, type Done } from "../ui/Outcome";
import { CodeDiff } from "./CodeDiff";
import { useDryRun } from "./dryRun";
import { useVersions, VersionField } from "./VersionField";

export const UPGRADE_WORDS = "A run moves to other code only if that would have done the same so far. It keeps its " +
  "id, its timers and its unread events.";

export function UpgradeDialog({ run, onClose }: Closable & { run: Run }): JSX.Element {
  const { run_id: id, code_version: own } = run;
  const versions = useVersions(run.workflow_name);
  const [chosen, choose] = useState<string>();
  const version = chosen ?? (versions.data && (versions.data[0] ?? run).code_version);
  const moves = version !== undefined && version !== own;
  const verdict = useDryRun(
    async (signal) => moves && satay().upgrade(id, { code_version: version, dry_run: true }, { signal }),
    [version, own],
  );
  const upgrade = async (): Promise<Done> => {
    const upgraded = await satay().upgrade(id, { code_version: version });
    return { words: `The run has the version ${shortVersion(upgraded.code_version)}.` };
  };
  const [from, to] = [own, version].map((wanted) => versions.data?.find((known) => known.code_version === wanted));
  return (
    <Dialog title="Upgrade this run" submit="Upgrade" ready={Boolean(verdict.data?.plan)} wide onSubmit={upgrade}
      onClose={onClose}>
      <p>{UPGRADE_WORDS}</p>
      <VersionField versions={versions} own={own} value={version} onChange={choose} />
      {version === own && <Notice tone="quiet" icon="check">The run has this version.</Notice>}
      {moves && (
        <Loaded resource={verdict} what="the verdict">
          {({ refusal }) => (refusal ? <Failure error={refusal} /> : (
            <Notice tone="good" icon="done" alert>This version agrees with all that the run has done.</Notice>
          ))}
        </Loaded>
      )}
      {moves && from && to && <CodeDiff from={from.source} to={to.source} />}
    </Dialog>
  );
}
