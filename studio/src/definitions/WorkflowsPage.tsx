import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { StartDialog } from "../actions/StartDialog";
import { listVersions, listWorkflows, useMayRun, type Workflow } from "../lib/api";
import { plural, shortVersion } from "../lib/format";
import { useResource } from "../lib/resource";
import { href } from "../lib/route";
import { Copy } from "../ui/Copy";
import { Empty, Loaded } from "../ui/Notice";
import { Button, PageHead, useSome } from "../ui/parts";
import type { Column } from "../ui/Table";
import { Ago } from "../ui/Time";
import { Listing } from "./Listing";
import { Source } from "./Source";
import { WORKFLOWS_POLL_MS as POLL_MS } from "./trouble";

/** A hint at what a workflow does: its steps, or its length and the tasks and workflows that its source names. */
function shape({ steps, source }: Workflow): string {
  if (steps) return steps.join(" → ");
  const named = new Set(source.match(/(?<=\b(?:tasks|workflows)\.)\w+/g));
  return [plural(source.trimEnd().split("\n").length, "line"), [...named].join(", ")].filter(Boolean).join(" · ");
}

const COLUMNS: Column<Workflow>[] = [
  {
    title: "Workflow", class: "lead",
    cell: ({ name }) => <a class="row-link clip" href={href(["workflows", name])}>{name}</a>,
  },
  { title: "Version", cell: (workflow) => <span class="mono muted">{shortVersion(workflow.code_version)}</span> },
  { title: "Source", class: "fill", cell: (workflow) => <span class="muted clip">{shape(workflow)}</span> },
  { title: "Version added", class: "number", cell: (workflow) => <Ago time={workflow.created_at} /> },
  { title: "Runs", class: "end", cell: ({ name }) => <a href={href(["runs"], { workflow: name })}>See runs</a> },
];

export function WorkflowsPage(): JSX.Element {
  return (
    <Listing title="Workflows" resource={useResource(listWorkflows, [], { everyMs: POLL_MS })} columns={COLUMNS}>
      A workflow is a JavaScript function that calls tasks.
    </Listing>
  );
}

function Versions({ versions, query }: { versions: Workflow[]; query: URLSearchParams }): JSX.Element {
  const wanted = query.get("version");
  const shown = versions.find(({ code_version: version }) => wanted === null || version === wanted);
  const [listed, more] = useSome(versions, 12, 100);
  return (
    <div class="workflow-body">
      <section class="card" aria-label="Source">
        {shown ? (
          <>
            <div class="toolbar">
              <h2 class="mono">{shown.code_version}</h2><Copy what="the source" text={() => shown.source} />
            </div>
            <Source source={shown.source} marked={Number(query.get("line"))} />
          </>
        ) : <Empty title="There is no such version"><p>Choose one from the list.</p></Empty>}
      </section>
      <nav class="card versions" aria-labelledby="versions">
        <div class="toolbar"><h2 id="versions">Versions</h2></div>
        {listed.map((workflow, i) => (
          <a key={workflow.code_version} href={href(["workflows", workflow.name], { version: workflow.code_version })}
            aria-current={workflow === shown}>
            <span class="mono">{shortVersion(workflow.code_version)}</span>
            {i === 0 && <span class="tag good">newest</span>}
            <Ago time={workflow.created_at} />
          </a>
        ))}
        {more}
      </nav>
    </div>
  );
}

export function WorkflowPage({ name, query }: { name: string; query: URLSearchParams }): JSX.Element {
  const versions = useResource((signal) => listVersions(name, signal), [name], { everyMs: POLL_MS });
  const [starting, setStarting] = useState<string>();
  const shown = query.get("version") ?? versions.data?.[0]?.code_version;
  return (
    <>
      <PageHead title={name} under="Workflows">
        <a class="button" href={href(["overview"], { workflow: name })}>Overview</a>
        <a class="button" href={href(["runs"], { workflow: name })}>See runs</a>
        {useMayRun() && versions.data && (
          <Button icon="play" primary onClick={() => setStarting(shown)}>Start a run</Button>
        )}
      </PageHead>
      <Loaded resource={versions} what="the workflow">{(data) => <Versions versions={data} query={query} />}</Loaded>
      {starting && <StartDialog workflow={name} version={starting} onClose={() => setStarting(undefined)} />}
    </>
  );
}
