import type { Schemas } from "@satay/client";
import type { JSX } from "preact";
import { here, runHref } from "../lib/route";
import { Masked, useSome } from "../ui/parts";
import { Table, type Column } from "../ui/Table";
import { Ago } from "../ui/Time";
import { Count, OUTCOMES, Panel, PERCENTILES, titleOf, Took, windowOf, type Stats } from "./figures";

type Failure = Schemas["FailureGroup"];
type Workflow = Schemas["WorkflowStats"];

const FIRST_ROWS = 10;
const MORE_ROWS = 40;
/** The run's own page has the rest. */
const MESSAGE_CHARACTERS = 240;

const narrowTo = ({ workflow }: { workflow: string }): JSX.Element => <a href={here({ workflow })}>{workflow}</a>;

function describe({ error_type: type, latest }: Failure): JSX.Element {
  const message = latest?.error?.message ?? "";
  return (
    <>
      <strong class="error-type"><Masked text={type} /></strong>{" "}
      <Masked text={message.slice(0, MESSAGE_CHARACTERS)} />{message.length > MESSAGE_CHARACTERS && "…"}
    </>
  );
}

export function Failures({ stats }: { stats: Stats }): JSX.Element {
  const [rows, more] = useSome(stats.failures, FIRST_ROWS, MORE_ROWS);
  const filterOf = ({ workflow, error_type }: Failure): Record<string, string> =>
    ({ status: "failed", workflow, error_type, ...windowOf(stats) });
  const columns: Column<Failure>[] = [
    { title: "Error, with the latest message", class: "lead wraps wide", cell: describe },
    { title: "Workflow", class: "named wraps", cell: narrowTo },
    {
      title: "Failed", class: "number named",
      cell: (group) => <Count n={group.count} what="failed" filter={filterOf(group)} />,
    },
    {
      title: "Not retried", class: "number named",
      cell: (group) =>
        <Count n={group.not_retried} what="not retried" filter={{ ...filterOf(group), retried: "false" }} />,
    },
    {
      title: "Latest", class: "number named",
      cell: ({ latest }) =>
        (latest?.finished_at ? <a href={runHref(latest.run_id)}><Ago time={latest.finished_at} /></a> : "–"),
    },
  ];
  return (
    <Panel title="Failures" leftOut={more ? 0 : stats.failure_group_count - rows.length}>
      <Table label="Failures" columns={columns} rows={rows}
        keyOf={(group) => `${group.workflow} ${group.error_type}`} />
      {more}
    </Panel>
  );
}

export function Workflows({ stats }: { stats: Stats }): JSX.Element {
  const [rows, more] = useSome(stats.workflows, FIRST_ROWS, MORE_ROWS);
  const columns: Column<Workflow>[] = [
    { title: "Workflow", class: "lead wraps wide", cell: narrowTo },
    ...OUTCOMES.map((status) => ({
      title: titleOf(status), class: "number named",
      cell: ({ workflow, ended }: Workflow) =>
        <Count n={ended[status]} what={status} filter={{ status, workflow, ...windowOf(stats) }} />,
    })),
    ...PERCENTILES.map(([key, title]) => ({
      title, class: "number named", cell: ({ durations }: Workflow) => <Took run={durations?.[key]} />,
    })),
  ];
  return (
    <Panel title="Workflows" leftOut={more ? 0 : stats.workflow_count - rows.length}>
      <Table label="Workflows" columns={columns} rows={rows} keyOf={({ workflow }) => workflow} />
      {more}
    </Panel>
  );
}
