import type { Schemas } from "@satay/client";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { satay, type RunFilter } from "../lib/api";
import { count, plural } from "../lib/format";
import { useResource } from "../lib/resource";
import { Dialog, type Closable } from "../ui/Dialog";
import { Loaded, Notice } from "../ui/Notice";
import { RunLink, useSome } from "../ui/parts";

type Report = Schemas["RetryReport"];

const isRefused = ({ outcome }: Schemas["RetriedRun"]): boolean => outcome === "refused";

function Refusals({ report }: { report: Report }): JSX.Element | null {
  const [refused, more] = useSome(report.runs.filter(isRefused), 5, 100);
  if (refused.length === 0) return null;
  return (
    <Notice tone="warn" icon="warning">
      <strong>{plural(report.refused, "run")} {report.dry_run ? "would be" : "had to be"} left alone</strong>
      {refused.map((run) => <p key={run.run_id}><RunLink id={run.run_id} /> {run.detail}</p>)}
      {more}
    </Notice>
  );
}

function Outcome({ report }: { report: Report }): JSX.Element {
  const runs = plural(report.retried, "run");
  // Runs that are left alone go on matching, so they can hide the older ones for good.
  const rest = report.retried > 0 ? "Repeat this for the rest." : "Filter by workflow or by time to reach the rest.";
  return (
    <>
      <Notice tone={report.dry_run ? "quiet" : "good"} icon={report.dry_run ? "retry" : "done"} alert>
        <strong>{report.dry_run ? `Dry run: ${runs} would be retried` : `Retried ${runs}`}</strong>
        {report.dry_run && <p>Nothing has been changed yet.</p>}
        {report.more && <p>Only the newest {count(report.matched)} are taken at once. {rest}</p>}
      </Notice>
      <Refusals report={report} />
    </>
  );
}

/** Retries exactly the runs that a dry run would. The report keeps what that said of the others. */
async function carryOut(plan: Report): Promise<Report> {
  const ids = plan.runs.filter((run) => !isRefused(run)).map((run) => run.run_id);
  const { retried, refused, runs } = await satay().retryAll({ run_ids: ids });
  return {
    ...plan, dry_run: false, retried, refused: refused + plan.refused, runs: [...runs, ...plan.runs.filter(isRefused)],
  };
}

export function RetryAllDialog({ filter, onClose }: Closable & { filter: RunFilter }): JSX.Element {
  const status = filter.status ?? ["failed"];
  const [done, setDone] = useState<Report>();
  const plan = useResource(
    (signal) => satay().retryAll({ filter: { ...filter, status, retried: false }, dry_run: true }, { signal }), [],
  );
  const retry = async (): Promise<void> => {
    if (plan.data) setDone(await carryOut(plan.data));
  };
  const planned = plan.data?.retried;
  return (
    <Dialog title="Retry the runs that match" submit={planned && !done ? `Retry ${plural(planned, "run")}` : undefined}
      onSubmit={retry} onClose={onClose}>
      <p>
        This takes the <strong>{status.join(" or ")}</strong> runs that match the list's filters and have no retry yet. Each goes on
        from where it stopped, or if it completed, from its first failed call.
      </p>
      <Loaded resource={plan} what="the dry run">{(report) => <Outcome report={done ?? report} />}</Loaded>
    </Dialog>
  );
}
