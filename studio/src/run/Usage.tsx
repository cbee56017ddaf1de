import { parseJson, type Schemas } from "@satay/client";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { readTree, type Tree } from "../lib/api";
import { useResource } from "../lib/resource";
import { textOf } from "../lib/values";
import { Masked } from "../ui/parts";
import { Table, type Column } from "../ui/Table";

type Totals = Record<string, unknown>;

interface Share {
  kind: string;
  name: string;
  sums: Map<string, string>;
}

/** The text of each sum, under a dotted name if it is nested. */
function flatten(totals: Totals, prefix = ""): [string, string][] {
  return Object.entries(totals).flatMap(([name, sum]): [string, string][] => {
    if (typeof sum === "object" && sum !== null) return flatten(sum as Totals, `${prefix}${name}.`);
    return [[prefix + name, typeof sum === "string" ? sum : textOf(totals, name)]];
  });
}

/** Reads a tree again, so that its sums keep all their digits. */
export const withUsage = ({ text }: Tree): Schemas["Tree"] => parseJson(text) as Schemas["Tree"];

export function Usage({ tree: shown }: { tree: Tree }): JSX.Element {
  const tree = useMemo(() => withUsage(shown), [shown.text]);
  const sourceId = [tree.fork?.source_run_id].find((id) => id && !tree.deleted_runs?.includes(id));
  const source = useResource(
    async (signal) => (sourceId ? withUsage(await readTree(sourceId, signal)) : undefined), [sourceId],
  ).data;
  const share = (kind: string, name: string, totals: Totals): Share => ({ kind, name, sums: new Map(flatten(totals)) });
  const rows = [
    share("", "Total", tree.usage),
    ...(tree.fork ? [share("", "This fork", tree.usage_own), share("", "Before the cut", tree.usage_copied)] : []),
    ...tree.usage_by_task.map(({ task_name: name, usage }) => share("task", name, usage)),
    ...tree.usage_by_model.map(({ model, usage }) => share("model", model, usage)),
    ...(source ? [share("", "Its source", source.usage)] : []),
  ];
  const columns: Column<Share>[] = [
    {
      title: "Spent by", class: "lead",
      cell: ({ kind, name }) => (kind ? <><span class="muted">{kind}</span> {name}</> : <strong>{name}</strong>),
    },
    ...[...new Set(rows.flatMap(({ sums }) => [...sums.keys()]))].map((name) => ({
      title: name, class: "number named", cell: ({ sums }: Share) => <Masked text={sums.get(name) ?? "–"} />,
    })),
  ];
  return (
    <>
      <div class="scrolls" tabIndex={0} role="group" aria-label="Usage">
        <Table label="Usage" columns={columns} rows={rows} keyOf={({ kind, name }) => `${kind} ${name}`} />
      </div>
      <p class="card-foot">
        What the handlers reported, failed attempts included. A child run counts its own.
        {source && " The source's row is that run's whole total, of which only the part before the cut counts here."}
      </p>
    </>
  );
}
