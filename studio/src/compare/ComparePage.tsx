import { hasEnded } from "@satay/client";
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { listRuns, readInput, readTree, satay, type Run } from "../lib/api";
import { count, shortVersion } from "../lib/format";
import { useResource } from "../lib/resource";
import { go, href, runHref } from "../lib/route";
import { textOf } from "../lib/values";
import { withUsage } from "../run/Usage";
import { TextField } from "../ui/Field";
import { Icon } from "../ui/Icon";
import { Empty, Loaded } from "../ui/Notice";
import { Check, PageHead, RunLink, useSome } from "../ui/parts";
import { Status } from "../ui/Status";
import { Elapsed } from "../ui/Time";
import { Value } from "../ui/Value";
import { CompareRow, differs, Failure, VERDICTS } from "./CompareRow";
import { listRows, type ListedRow } from "./rows";

const POLL_MS = 1500;
const OPEN_AT_FIRST = 5;

interface Side {
  run: Run;
  input: string;
  /** What the run spent itself and, if it is a fork, what its source had before the cut. */
  usage: { own: string; copied: string };
}

async function loadSide(id: string, signal: AbortSignal): Promise<Side> {
  const [run, { json }, tree] =
    await Promise.all([satay().get(id, { signal }), readInput(id, signal), readTree(id, signal)]);
  const sums = tree.hasUsage ? withUsage(tree) : { usage_own: {}, usage_copied: {} };
  return { run, input: json, usage: { own: textOf(sums, "usage_own"), copied: textOf(sums, "usage_copied") } };
}

function Picker({ a, b }: { a: string; b: string }): JSX.Element {
  const [ids, setIds] = useState({ a, b });
  const recent = useResource((signal) => listRuns({ limit: 50 }, signal), []).data?.runs ?? [];
  const choices = recent.map((run): [string, string] => [run.run_id, `${run.workflow_name} · ${run.status}`]);
  const submit = (event: Event): void => {
    event.preventDefault();
    go(href(["compare"], { a: ids.a.trim(), b: ids.b.trim() }));
  };
  return (
    <form class="picker" onSubmit={submit}>
      <TextField label="Run A" required value={ids.a} choices={choices} onChange={(id) => setIds({ ...ids, a: id })} />
      <TextField label="Run B" required value={ids.b} choices={choices} onChange={(id) => setIds({ ...ids, b: id })} />
      <button type="submit" class="button">Compare</button>
    </form>
  );
}

function RunSide({ letter, side, other }: { letter: string; side: Side; other: Side }): JSX.Element {
  const { run, input, usage } = side;
  const result = ({ run: of }: Side): string | undefined =>
    (of.status === "completed" ? textOf(of, "result") : undefined);
  return (
    <div class={`side side-${letter.toLowerCase()}`}>
      <div class="side-head">
        <span class="letter">{letter}</span><h2>{run.workflow_name}</h2><Status status={run.status} />
      </div>
      <p class="muted">
        <RunLink id={run.run_id} /> · version{" "}
        <a class="mono" href={runHref(run.run_id, { tab: "source" })}>{shortVersion(run.code_version)}</a>
        {" · "}<Elapsed from={run.created_at} to={run.finished_at} />
      </p>
      <Value title="Run input" json={input} against={other.input} />
      {run.status === "completed" && <Value title="Run result" json={textOf(run, "result")} against={result(other)} />}
      {run.error && <Failure error={run.error} other={other.run.error} />}
      {(usage.own !== "{}" || other.usage.own !== "{}") && (
        <Value title="Run usage" json={usage.own} against={other.usage.own} />
      )}
      {usage.copied !== "{}" && <Value title="Usage before the cut" json={usage.copied} />}
    </div>
  );
}

function Rows({ rows }: { rows: ListedRow[] }): JSX.Element {
  const [differingOnly, setDifferingOnly] = useState(false);
  const differing = rows.filter(differs);
  const open = new Set(differing.slice(0, OPEN_AT_FIRST));
  const [shown, more] = useSome(differingOnly ? differing : rows, 100, 500);
  return (
    <section class="card" aria-label="Steps">
      <div class="toolbar">
        <h2>Steps</h2>
        {Object.entries(VERDICTS).map(([verdict, [tone, words]]) => {
          const n = rows.filter((row) => row.verdict === verdict).length;
          return n > 0 && <span key={verdict} class={`tag ${tone}`}>{count(n)} {words}</span>;
        })}
        <Check checked={differingOnly} onChange={setDifferingOnly}>Only differences</Check>
      </div>
      {shown.length === 0 && <Empty title="No step differs"><p>The runs' own values are above.</p></Empty>}
      <ul class="compared">{shown.map((row) => <CompareRow key={row.identity} row={row} open={open.has(row)} />)}</ul>
      {more}
    </section>
  );
}

function Comparison({ a: id, b: to }: { a: string; b: string }): JSX.Element {
  const [live, setLive] = useState(false);
  const comparison = useResource(async (signal) => {
    // The rows are read last, so that they are final if the runs are.
    const [a, b] = await Promise.all([loadSide(id, signal), loadSide(to, signal)]);
    return { a, b, rows: await listRows(id, to, signal) };
  }, [id, to], { everyMs: live ? POLL_MS : undefined });
  const { data } = comparison;
  useEffect(() => setLive(data !== undefined && !(hasEnded(data.a.run) && hasEnded(data.b.run))), [data]);
  return (
    <Loaded resource={comparison} what="the comparison">
      {({ a, b, rows }) => (
        <>
          <div class="card sides">
            <RunSide letter="A" side={a} other={b} />
            <RunSide letter="B" side={b} other={a} />
          </div>
          <Rows rows={rows} />
        </>
      )}
    </Loaded>
  );
}

export function ComparePage({ query }: { query: URLSearchParams }): JSX.Element {
  const a = query.get("a") ?? "";
  const b = query.get("b") ?? "";
  return (
    <>
      <PageHead title="Compare" under="Runs">
        {a && b && <a class="button" href={href(["compare"], { a: b, b: a })}><Icon name="swap" />Swap sides</a>}
      </PageHead>
      <Picker key={`${a} ${b}`} a={a} b={b} />
      {a && b ? <Comparison a={a} b={b} /> : (
        <div class="card"><Empty title="Choose two runs"><p>Paste their ids, or pick from the latest.</p></Empty></div>
      )}
    </>
  );
}
