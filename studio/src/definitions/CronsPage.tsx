import { dataOf, type Schemas } from "@satay/client";
import type { JSX } from "preact";
import { satay } from "../lib/api";
import { dateTime, instant } from "../lib/format";
import { useResource } from "../lib/resource";
import { href } from "../lib/route";
import { RunLink } from "../ui/parts";
import { Status } from "../ui/Status";
import type { Column } from "../ui/Table";
import { Countdown } from "../ui/Time";
import { Listing, POLL_MS } from "./Listing";

const COLUMNS: Column<Schemas["Cron"]>[] = [
  { title: "Cron", class: "lead", cell: ({ name }) => <strong class="clip">{name}</strong> },
  { title: "Status", class: "end", cell: ({ paused }) => <Status status={paused ? "paused" : "active"} /> },
  {
    title: "Schedule", class: "fill",
    cell: ({ cron, timezone, overlap }) => (
      <span class="details">
        <code>{cron}</code><span class="muted clip">{timezone}</span>
        {overlap === "allow" && <span class="tag">may overlap</span>}
      </span>
    ),
  },
  {
    title: "Workflow", class: "named",
    cell: ({ workflow }) => <a class="clip" href={href(["workflows", workflow])}>{workflow}</a>,
  },
  { title: "Last run", class: "named", cell: ({ last_run_id: id }) => (id ? <RunLink id={id} /> : "–") },
  {
    title: "Next", class: "named",
    cell: ({ next_at: next }) =>
      (next ? <><Countdown to={instant(next)} /> <span class="muted">· {dateTime(next)}</span></> : "–"),
  },
];

export function CronsPage(): JSX.Element {
  const crons = useResource(
    async (signal) => (await dataOf(satay().api.GET("/v1/crons", { signal }))).crons, [], { everyMs: POLL_MS },
  );
  return <Listing title="Crons" resource={crons} columns={COLUMNS}>A cron starts a workflow on a schedule.</Listing>;
}
