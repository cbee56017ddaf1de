import { ApiError, dataOf, hasEnded, type Schemas } from "@satay/client";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { satay } from "../lib/api";
import { dateTime, instant } from "../lib/format";
import { useResource } from "../lib/resource";
import { href, runHref } from "../lib/route";
import { textOf } from "../lib/values";
import { Loaded, Notice } from "../ui/Notice";
import { Fact, PageHead, RunLink } from "../ui/parts";
import { Status } from "../ui/Status";
import type { Column } from "../ui/Table";
import { Countdown } from "../ui/Time";
import { Value } from "../ui/Value";
import { Listing, POLL_MS } from "./Listing";
import { Trouble, useDeletedWorkflows, WorkflowLink } from "./trouble";

type Cron = Schemas["Cron"];

interface Props {
  cron: Cron;
  deleted: string[] | undefined;
}

const runsHref = (name: string): string => href(["runs"], { label: `cron:${name}` });

function CronStatus({ cron: { paused, workflow }, deleted }: Props): JSX.Element | null {
  if (paused) return <Status status="paused" />;
  if (!deleted) return null;
  return deleted.includes(workflow) ? <Trouble>cannot start</Trouble> : <Status status="active" />;
}

function Schedule({ cron: { cron, timezone, overlap } }: { cron: Cron }): JSX.Element {
  return (
    <span>
      <code>{cron}</code> <span class="muted">{timezone}</span>{" "}
      {overlap === "allow" && <span class="tag">may overlap</span>}
    </span>
  );
}

function Next({ cron: { next_at: next, workflow }, deleted }: Props): JSX.Element {
  if (!next || deleted?.includes(workflow)) return <>–</>;
  return <span><Countdown to={instant(next)} /><small>{dateTime(next)}</small></span>;
}

/** The status of a run, or of the last that continues it. */
function LastRun({ id }: { id: string }): JSX.Element {
  const [ended, setEnded] = useState(false);
  const { data: run, error } = useResource(async (signal) => {
    const latest = await dataOf(satay().api.GET("/v1/runs/{id}/result", { params: { path: { id } }, signal }));
    setEnded(hasEnded(latest));
    return latest;
  }, [id], { everyMs: ended ? undefined : POLL_MS });
  if (error instanceof ApiError && error.status === 404) return <span class="muted">Deleted</span>;
  if (!run) return <RunLink id={id} />;
  return (
    <span>
      <a href={runHref(run.run_id)} title={run.run_id}><Status status={run.status} /></a>
      {run.retried_as && <small><a href={runHref(run.retried_as)}>See its retry</a></small>}
    </span>
  );
}

const lastRunOf = ({ last_run_id: id }: Cron): JSX.Element => (id ? <LastRun key={id} id={id} /> : <>–</>);

export function CronsPage(): JSX.Element {
  const crons = useResource(
    async (signal) => (await dataOf(satay().api.GET("/v1/crons", { signal }))).crons, [], { everyMs: POLL_MS },
  );
  const deleted = useDeletedWorkflows(crons.data);
  const columns: Column<Cron>[] = [
    {
      title: "Cron", class: "lead wraps",
      cell: ({ name }) => <a class="row-link" href={href(["crons", name])}>{name}</a>,
    },
    { title: "Status", class: "end", cell: (cron) => <CronStatus cron={cron} deleted={deleted} /> },
    { title: "Schedule", class: "wraps wide", cell: (cron) => <Schedule cron={cron} /> },
    {
      title: "Workflow", class: "named wraps",
      cell: (cron) => <WorkflowLink name={cron.workflow} deleted={deleted} />,
    },
    { title: "Last run", class: "named", cell: lastRunOf },
    { title: "Next", class: "named wraps", cell: (cron) => <Next cron={cron} deleted={deleted} /> },
  ];
  return <Listing title="Crons" resource={crons} columns={columns}>A cron starts a workflow on a schedule.</Listing>;
}

function Definition({ cron, deleted }: Props): JSX.Element {
  return (
    <>
      {deleted?.includes(cron.workflow) && (
        <Notice tone="bad" icon="warning">
          <strong>Its workflow has been deleted</strong>
          <p>This cron can start no run. Put the workflow <code>{cron.workflow}</code> back, or delete the cron.</p>
        </Notice>
      )}
      <section class="card padded" aria-label="Definition">
        <dl class="facts grid">
          <Fact name="Schedule"><Schedule cron={cron} /></Fact>
          <Fact name="Workflow"><WorkflowLink name={cron.workflow} deleted={deleted} /></Fact>
          <Fact name="Last run">{lastRunOf(cron)}</Fact>
          <Fact name="Next"><Next cron={cron} deleted={deleted} /></Fact>
        </dl>
        <Value title="Input" json={textOf(cron, "input")} />
      </section>
    </>
  );
}

export function CronPage({ name }: { name: string }): JSX.Element {
  const cron = useResource(
    (signal) => dataOf(satay().api.GET("/v1/crons/{name}", { params: { path: { name } }, signal })),
    [name], { everyMs: POLL_MS },
  );
  const deleted = useDeletedWorkflows(cron.data && [cron.data]);
  return (
    <>
      <PageHead title={name} under="Crons" badge={cron.data && <CronStatus cron={cron.data} deleted={deleted} />}>
        <a class="button" href={runsHref(name)}>See runs</a>
      </PageHead>
      <Loaded resource={cron} what="the cron">{(data) => <Definition cron={data} deleted={deleted} />}</Loaded>
    </>
  );
}
