import { hasEnded } from "@satay/client";
import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { listRuns, type Run, type RunEvent, type Tree } from "../lib/api";
import { count, dateTime, shortId, shortVersion } from "../lib/format";
import { useResource } from "../lib/resource";
import { here, href } from "../lib/route";
import { Copy } from "../ui/Copy";
import { Fact, Labels, RunLink } from "../ui/parts";
import { Elapsed } from "../ui/Time";

const MOST_LINKS = 3;
const FORKS_POLL_MS = 10_000;

function Related({ name, ids, deleted, more }: {
  name: string; ids: (string | null | undefined)[]; deleted?: string[] | undefined; more?: JSX.Element | false;
}): JSX.Element | null {
  const shown = ids.filter((id) => typeof id === "string").slice(0, MOST_LINKS);
  const link = (id: string): JSX.Element => (deleted?.includes(id)
    ? <span key={id} class="muted" title={id}><span class="mono">{shortId(id)}</span> (deleted)</span>
    : <RunLink key={id} id={id} />);
  return shown.length === 0 ? null : <Fact name={name}>{shown.map(link)}{more}</Fact>;
}

export function Facts({ run, tree, created, reload }: {
  run: Run; tree: Tree; created: RunEvent | undefined; reload: () => void;
}): JSX.Element {
  const id = run.run_id;
  const ended = hasEnded(run);
  const forks = useResource(
    async (signal) => (ended ? listRuns({ forked_from: id, limit: MOST_LINKS }, signal) : undefined),
    [id, ended], { everyMs: FORKS_POLL_MS },
  ).data;
  const newestFork = forks?.runs[0]?.run_id;
  useEffect(() => {
    if (newestFork && !run.retried_as) reload(); // It may be a retry that someone else asked for.
  }, [newestFork]);
  const children = tree.nodes.flatMap((node) => node.child_run?.run_id ?? []);
  const deleted = tree.deleted_runs;
  const left = children.length - MOST_LINKS;
  return (
    <dl class="facts">
      <Fact name="Run"><span class="mono">{id}</span><Copy what="the run's id" text={() => id} /></Fact>
      <Fact name="Started">{dateTime(run.created_at)}</Fact>
      <Fact name={ended ? "Took" : "So far"}><Elapsed from={run.created_at} to={run.finished_at} /></Fact>
      <Fact name="Version">
        <a class="mono" href={here({ tab: "source" })} title={run.code_version}>{shortVersion(run.code_version)}</a>
      </Fact>
      {run.lane !== null && <Fact name="Lane"><a href={href(["runs"], { lane: run.lane })}>{run.lane}</a></Fact>}
      <Related name="Parent" ids={[run.parent_run_id]} deleted={deleted} />
      <Related name="Children" ids={children} more={left > 0 && <span class="muted">and {count(left)} more</span>} />
      <Related name="Forked from" ids={[run.forked_from]} deleted={deleted} />
      <Related name="Forks" ids={forks?.runs.map((fork) => fork.run_id).filter((fork) => fork !== run.retried_as) ?? []}
        more={!!forks?.next_cursor && <a href={href(["runs"], { forked_from: id })}>all</a>} />
      <Related name="Retried as" ids={[run.retried_as]} deleted={deleted} />
      <Related name="Continued from" ids={[created?.payload.continued_from]} deleted={deleted} />
      <Related name="Continued as" ids={[run.continued_as]} deleted={deleted} />
      {Object.keys(run.labels).length > 0 && <Fact name="Labels"><Labels labels={run.labels} /></Fact>}
    </dl>
  );
}
