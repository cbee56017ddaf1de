import { hasEnded } from "@satay/client";
import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { BULK_DIALOGS, RetryMatchingDialog } from "../actions/BulkActions";
import type { Verb } from "../actions/BulkDialog";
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
import { SelectBox, SelectionBar, type Selection } from "./Selection";

const PAGE_SIZE = 50;
const POLL_MS = 1500;

function Details({ run, labels }: { run: RunSummary; labels: string[] }): JSX.Element {
  return (
    <span class="details">
      {run.error && (
        <span class="run-error">
          <a class="error-type" href={refined({ error_type: run.error.type })}>{run.error.type}</a>{" "}
          <span class="muted"><Masked text={run.error.message} /></span>
        </span>
      )}
      {run.cancelling && <span class="tag warn">cleaning up</span>}
      {run.retried_as && <a class="tag" href={runHref(run.retried_as)}>retried</a>}
      {run.lane !== null && <a class="tag clip" href={refined({ lane: run.lane })}>lane {run.lane}</a>}
      {run.forked_from && <span class="tag">fork</span>}
      {run.parent_run_id && <span class="tag">child</span>}
      {run.warnings.length > 0 && <span class="tag warn">{plural(run.warnings.length, "warning")}</span>}
      <Labels labels={run.labels} hrefOf={(label) => withLabel(labels, label)} />
    </span>
  );
}

const columnsFor = (labels: string[], selection: Selection | undefined): Column<RunSummary>[] => [
  {
    title: "Workflow", class: "lead",
    cell: (run) => (
      <span class="run-lead">
        {selection && <SelectBox id={run.run_id} selection={selection} />}
        <a class="row-link" href={runHref(run.run_id)}>{run.workflow_name}</a>
      </span>
    ),
  },
  { title: "Status", class: "end", cell: (run) => <Status status={run.status} /> },
  { title: "Run", cell: (run) => <span class="mono muted run-id">{shortId(run.run_id)}</span> },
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

/** A dialog belongs to the address at which it was opened, and closes when that changes. */
type Opened = { at: string } & ({ kind: "start" | "matching" } | { kind: Verb; runs: RunSummary[] });

function ListDialog({ opened, query, onClose }: {
  opened: Opened; query: URLSearchParams; onClose: () => void;
}): JSX.Element {
  const filter = filterOf(query);
  if ("runs" in opened) {
    const Bulk = BULK_DIALOGS[opened.kind];
    return <Bulk runs={opened.runs} onClose={onClose} />;
  }
  if (opened.kind === "matching") return <RetryMatchingDialog filter={filter} onClose={onClose} />;
  return <StartDialog workflow={filter.workflow} version={filter.workflow && filter.code_version} onClose={onClose} />;
}

/** Has a filter that is still being typed take effect, and gives the query that the address then has. */
function settleFilters(): string {
  if (document.activeElement instanceof HTMLInputElement) document.activeElement.blur();
  return here({}).split("?")[1] ?? "";
}

function RunList({ query }: { query: URLSearchParams }): JSX.Element {
  const [live, setLive] = useState(true);
  const [opened, open] = useState<Opened>();
  const [ids, setIds] = useState<string[]>([]);
  const at = query.toString();
  useLayoutEffect(() => {
    setIds([]);
    open((dialog) => (dialog?.at === at ? dialog : undefined));
  }, [at]);
  const isAdmin = useIsAdmin();
  const selection = isAdmin ? { ids, set: setIds } : undefined;
  const moving = live && ids.length === 0; // Rows must not move under a finger that is selecting them.
  const filter = filterOf(query);
  const cursor = query.get("cursor") ?? undefined;
  const page = useResource(
    (signal) => listRuns({ ...filterOf(query), cursor, limit: Number(query.get("limit") ?? PAGE_SIZE) }, signal),
    [at], { everyMs: moving ? POLL_MS : undefined },
  );
  const mayRetry = isAdmin && !filter.retried && (filter.status ?? []).every((status) => hasEnded({ status }));
  const close = (): void => {
    open(undefined);
    page.reload();
  };
  const toggleLive = (): void => {
    setLive(!moving);
    if (!moving) setIds([]);
  };
  const columns = columnsFor(filter.label ?? [], selection);
  const badge = (
    <button type="button" class="live" aria-pressed={moving} onClick={toggleLive}
      title={moving ? "Hold the list still" : "Keep the list up to date"}>Live</button>
  );
  return (
    <>
      <PageHead title="Runs" badge={badge}>
        <OpenById />
        {mayRetry && (
          <Button icon="retry" onClick={() => open({ kind: "matching", at: settleFilters() })}>
            Retry matching…
          </Button>
        )}
        {useMayRun() && (
          <Button icon="play" primary onClick={() => open({ kind: "start", at: settleFilters() })}>Start a run</Button>
        )}
      </PageHead>
      <Filters query={query} />
      <Loaded resource={page} what="the runs">
        {({ runs, next_cursor: next }) => (
          <div class="card run-list">
            {runs.length === 0
              ? <NoRuns filtered={isFiltered(filter) || cursor !== undefined} />
              : <Table label="Runs" columns={columns} rows={runs} keyOf={(run) => run.run_id} />}
            {(cursor ?? next) && (
              <nav class="card-foot pages" aria-label="Pages" onClick={() => scrollTo(0, 0)}>
                {cursor && <a class="button" href={refined({})}>Newest</a>}
                {next && <a class="button" href={here({ cursor: next })}>Older</a>}
              </nav>
            )}
          </div>
        )}
      </Loaded>
      {selection && page.data && (
        <SelectionBar listed={page.data.runs} selection={selection} act={(kind, runs) => open({ kind, runs, at })} />
      )}
      {opened?.at === at && <ListDialog opened={opened} query={query} onClose={close} />}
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
