import { dataOf } from "@satay/client";
import type { JSX } from "preact";
import { Source } from "../definitions/Source";
import { satay, type Run } from "../lib/api";
import { useResource } from "../lib/resource";
import { href } from "../lib/route";
import { Copy } from "../ui/Copy";
import { Loaded } from "../ui/Notice";

/** The code that a run uses, which outlives its workflow. */
export function RunSource({ run, line }: { run: Run; line: number }): JSX.Element {
  const params = { path: { id: run.run_id } };
  const code = useResource(
    (signal) => dataOf(satay().api.GET("/v1/runs/{id}/source", { params, signal })), [run.run_id, run.code_version],
  );
  return (
    <Loaded resource={code} what="the source">
      {({ code_version: version, source, workflow_deleted: deleted }) => (
        <>
          <div class="toolbar">
            <h2 class="mono">{version}</h2>
            {deleted
              ? <span class="muted">The workflow has been deleted.</span>
              : <a href={href(["workflows", run.workflow_name], { version })}>See the workflow</a>}
            <Copy what="the source" text={() => source} />
          </div>
          <Source source={source} marked={line} />
        </>
      )}
    </Loaded>
  );
}
