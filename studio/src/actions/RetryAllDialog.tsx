import { dataOf, type Schemas } from "@satay/client";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { satay, syncClock, type RunFilter } from "../lib/api";
import { count, plural } from "../lib/format";
import { useResource } from "../lib/resource";
import { Dialog, type Closable } from "../ui/Dialog";
import { Loaded, Notice } from "../ui/Notice";
import { RunLink, useSome } from "../ui/parts";

type Report = Schemas["RetryReport"];

function Refusals({ report }: { report: Report }): JSX.Element | null {
  const [refused, more] = useSome(report.runs.filter(({ outcome }) => outcome === "refused"), 5, 100);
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

export function RetryAllDialog({ filter: shown, onClose }: Closable & { filter: RunFilter }): JSX.Element {
  const status = shown.status ?? "failed";
  const [done, setDone] = useState<Report>();
  const plan = useResource(async (signal) => {
    // The retry takes no run that ended after the dry run. The bound leaves out its own instant.
    const bound = Date.parse((await syncClock(signal)).now) + 1;
    const before = shown.finished_before;
    const filter = {
      ...shown, status, retried: false,
      finished_before: before && Date.parse(before) < bound ? before : new Date(bound).toISOString(),
    };
    const report = await dataOf(satay().api.POST("/v1/retries", { body: { filter, dry_run: true }, signal }));
    return { filter, report };
  }, []);
  const retry = async (): Promise<void> => {
    if (plan.data) setDone(await dataOf(satay().api.POST("/v1/retries", { body: { filter: plan.data.filter } })));
  };
  const planned = plan.data?.report.retried;
  return (
    <Dialog title="Retry the runs that match" submit={planned && !done ? `Retry ${plural(planned, "run")}` : undefined}
      onSubmit={retry} onClose={onClose}>
      <p>
        This takes the <strong>{status}</strong> runs that match the list's filters and have no retry yet. Each goes on
        from the first call that did not succeed.
      </p>
      <Loaded resource={plan} what="the dry run">{({ report }) => <Outcome report={done ?? report} />}</Loaded>
    </Dialog>
  );
}
