import { hasEnded } from "@satay/client";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { RetryAllDialog } from "../actions/RetryAllDialog";
import { StartDialog } from "../actions/StartDialog";
import { listRuns, useIsAdmin, useMayRun, type RunSummary } from "../lib/api";
import { plural, shortId } from "../lib/format";
import { useResource } from "../lib/resource";
import { here, href, runHref } from "../lib/route";
import { Empty, Loaded, Notice } from "../ui/Notice";
import { Button, Labels, Masked, PageHead } from "../ui/parts";
import { Status } from "../ui/Status";
import { Table, type Column } from "../ui/Table";
import { Ago, Elapsed } from "../ui/Time";
import { filterOf, flawIn, isFiltered, refined, withLabel } from "./filter";
import { Filters } from "./Filters";
import { OpenById } from "./OpenById";

const PAGE_SIZE = 50;
const POLL_MS = 1500;

function Details({ run, labels }: { run: RunSummary; labels: string[] }): JSX.Element {
  return (
    <span class="details">
      {run.error && (
        <span class="clip">
          <a class="error-type" href={refined({ error_type: run.error.type })}>{run.error.type}</a>{" "}
          <span class="muted"><Masked text={run.error.message} /></span>
        </span>
      )}
      {run.retried_as && <a class="tag" href={runHref(run.retried_as)}>retried</a>}
      {run.lane !== null && <a class="tag clip" href={refined({ lane: run.lane })}>lane {run.lane}</a>}
      {run.forked_from && <span class="tag">fork</span>}
      {run.parent_run_id && <span class="tag">child</span>}
      {run.warnings.length > 0 && <span class="tag warn">{plural(run.warnings.length, "warning")}</span>}
      <Labels labels={run.labels} hrefOf={(label) => withLabel(labels, label)} />
    </span>
  );
}

const columnsFor = (labels: string[]): Column<RunSummary>[] => [
  {
    title: "Workflow", class: "lead",
    cell: (run) => <a class="row-link clip" href={runHref(run.run_id)}>{run.workflow_name}</a>,
  },
  { title: "Status", class: "end", cell: (run) => <Status status={run.status} /> },
  { title: "Run", cell: (run) => <span class="mono muted clip">{shortId(run.run_id)}</span> },
  { title: "Details", class: "fill", cell: (run) => <Details run={run} labels={labels} /> },
  { title: "Started", class: "number", cell: (run) => <Ago time={run.created_at} /> },
  { title: "Took", class: "number named", cell: (run) => <Elapsed from={run.created_at} to={run.finished_at} /> },
];

function NoRuns({ filtered }: { filtered: boolean }): JSX.Element {
  if (filtered) {
    return <Empty title="No run matches"><p><a href={href(["runs"])}>Clear the filters</a> to see all runs.</p></Empty>;
  }
  return (
    <Empty title="No runs yet">
      <p>Start one of your <a href={href(["workflows"])}>workflows</a>, and it will appear here.</p>
    </Empty>
  );
}

function RunList({ query }: { query: URLSearchParams }): JSX.Element {
  const [live, setLive] = useState(true);
  const [dialog, setDialog] = useState<"start" | "retry">();
  const filter = filterOf(query);
  const cursor = query.get("cursor") ?? undefined;
  const page = useResource(
    (signal) => listRuns({ ...filterOf(query), cursor, limit: Number(query.get("limit") ?? PAGE_SIZE) }, signal),
    [query.toString()], { everyMs: live ? POLL_MS : undefined },
  );
  const mayRetry = useIsAdmin() && (filter.status ?? []).every((status) => hasEnded({ status }));
  const close = (): void => setDialog(undefined);
  const badge = (
    <button type="button" class="live" aria-pressed={live} onClick={() => setLive(!live)}
      title={live ? "Hold the list still" : "Keep the list up to date"}>Live</button>
  );
  return (
    <>
      <PageHead title="Runs" badge={badge}>
        <OpenById />
        {mayRetry && <Button icon="retry" onClick={() => setDialog("retry")}>Retry matching…</Button>}
        {useMayRun() && <Button icon="play" primary onClick={() => setDialog("start")}>Start a run</Button>}
      </PageHead>
      <Filters query={query} />
      <Loaded resource={page} what="the runs">
        {({ runs, next_cursor: next }) => (
          <div class="card">
            {runs.length === 0
              ? <NoRuns filtered={isFiltered(filter) || cursor !== undefined} />
              : <Table label="Runs" columns={columnsFor(filter.label ?? [])} rows={runs} keyOf={(run) => run.run_id} />}
            {(cursor ?? next) && (
              <nav class="card-foot pages" aria-label="Pages" onClick={() => scrollTo(0, 0)}>
                {cursor && <a class="button" href={refined({})}>Newest</a>}
                {next && <a class="button" href={here({ cursor: next })}>Older</a>}
              </nav>
            )}
          </div>
        )}
      </Loaded>
      {dialog === "start" && <StartDialog workflow={filter.workflow} onClose={close} />}
      {dialog === "retry" && <RetryAllDialog filter={filter} onClose={close} />}
    </>
  );
}

export function RunsPage({ query }: { query: URLSearchParams }): JSX.Element {
  const flaw = flawIn(query);
  if (!flaw) return <RunList query={query} />;
  const remove = <a class="button" href={refined({ [flaw.name]: null })}>Remove it</a>;
  return (
    <>
      <PageHead title="Runs" />
      <Notice tone="bad" icon="warning" action={remove} alert>
        <strong>The list cannot use <code>{flaw.name}</code> in its address</strong><p>{flaw.words}</p>
      </Notice>
    </>
  );
}
