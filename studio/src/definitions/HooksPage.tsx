import { dataOf, type Schemas } from "@satay/client";
import type { JSX } from "preact";
import { satay } from "../lib/api";
import { useResource } from "../lib/resource";
import { href } from "../lib/route";
import type { Column } from "../ui/Table";
import { Ago } from "../ui/Time";
import { Listing, POLL_MS } from "./Listing";
import { useDeletedWorkflows, WorkflowLink } from "./trouble";

type Hook = Schemas["Hook"];

function refusalOf({ last_refusal: refusal }: Hook): JSX.Element {
  if (!refusal) return <span class="muted">No delivery has been refused</span>;
  return <><span class="tag warn">Refused <Ago time={refusal.at} /></span> {refusal.reason}</>;
}

export function HooksPage(): JSX.Element {
  const hooks = useResource(
    async (signal) => (await dataOf(satay().api.GET("/v1/hooks", { signal }))).hooks, [], { everyMs: POLL_MS },
  );
  const deleted = useDeletedWorkflows(hooks.data);
  const columns: Column<Hook>[] = [
    {
      title: "Hook", class: "lead wraps",
      cell: ({ name }) => <><strong>{name}</strong><small class="mono">/hooks/{name}</small></>,
    },
    { title: "Signature", class: "named", cell: ({ scheme }) => scheme },
    {
      title: "Workflow", class: "named wraps",
      cell: (hook) => <WorkflowLink name={hook.workflow} deleted={deleted} />,
    },
    { title: "Latest refusal", class: "wraps wide", cell: refusalOf },
    {
      title: "Runs", class: "end",
      cell: ({ name }) => <a href={href(["runs"], { label: `hook:${name}` })}>See runs</a>,
    },
  ];
  return (
    <Listing title="Hooks" resource={hooks} columns={columns}>A hook turns webhooks into runs.</Listing>
  );
}
