import { ApiError } from "@satay/client";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { RunActions, RunDialog, type Action } from "../actions/RunActions";
import { readEvent, readInput, type Run, type Tree, type TreeNode } from "../lib/api";
import { shortId } from "../lib/format";
import { useResource } from "../lib/resource";
import { here, href } from "../lib/route";
import { textOf } from "../lib/values";
import { Icon } from "../ui/Icon";
import { Empty, Loaded } from "../ui/Notice";
import { PageHead } from "../ui/parts";
import { Status } from "../ui/Status";
import { Value } from "../ui/Value";
import { Facts } from "./Facts";
import { Feed } from "./Feed";
import { useLiveRun } from "./live";
import { useItems } from "./maps";
import { Dated, spansDays } from "./Moment";
import { Notices } from "./Notices";
import { RunSource } from "./RunSource";
import { StepPanel } from "./StepPanel";
import { Timeline } from "./Timeline";
import { Usage } from "./Usage";
import { Waterfall } from "./Waterfall";

function Actions({ run, tree, act }: { run: Run; tree: Tree; act: (action: Action) => void }): JSX.Element {
  const other = run.forked_from ? { a: run.forked_from, b: run.run_id } : { a: run.run_id, b: run.retried_as };
  return (
    <>
      <a class="button" href={href(["compare"], other)}><Icon name="compare" />Compare</a>
      <RunActions run={run} tree={tree} act={act} />
    </>
  );
}

function RunView({ run, tree, query, reload }: {
  run: Run; tree: Tree; query: URLSearchParams; reload: () => void;
}): JSX.Element {
  const id = run.run_id;
  const [action, act] = useState<Action>();
  const created = useResource((signal) => readEvent(id, 1, signal), [id]);
  const input = useResource(
    (signal) => readInput(id, signal), [id], { revision: run.status === "queued" ? run.queued_for?.until : "begun" },
  );
  const step = query.get("step");
  const selected = useMemo(() => tree.nodes.find(({ identity }) => identity === step), [tree, step]);
  const tabs = ["steps", "timeline", !!tree.feed?.length && "feed", tree.hasUsage && "usage", "source"]
    .filter((name) => name !== false);
  const items = useItems(tree);
  const tab = tabs.find((name) => name === query.get("tab")) ?? "steps";
  const close = (): void => {
    act(undefined);
    reload();
  };
  const send = (node: TreeNode): void => act({ kind: "event", node });
  return (
    <>
      <PageHead title={run.workflow_name} under="Runs"
        badge={(
          <span role="status">
            <Status status={run.status} /> {run.cancelling && <span class="tag warn">cleaning up</span>}
          </span>
        )}>
        <Actions run={run} tree={tree} act={act} />
      </PageHead>
      <Facts run={run} tree={tree} created={created.data} reload={reload} />
      <Notices run={run} tree={tree} items={items} onSend={send} />
      <div class={selected ? "run-body with-panel" : "run-body"}>
        <section class="card run-steps" aria-label="Execution">
          <nav class="tabs" aria-label="Views of the run">
            {tabs.map((name) => (
              <a key={name} href={here({ tab: name === "steps" ? null : name })} aria-current={name === tab}>{name}</a>
            ))}
          </nav>
          {tab === "steps" && <Waterfall tree={tree} items={items} selected={selected} />}
          {tab === "timeline" && <Timeline tree={tree} />}
          {tab === "feed" && <Feed tree={tree} />}
          {tab === "usage" && <Usage tree={tree} />}
          {tab === "source" && <RunSource run={run} line={Number(query.get("line"))} />}
        </section>
        {selected && (
          <StepPanel key={selected.identity} run={run} node={selected} onSend={send}
            onFork={(node) => act({ kind: "fork", node })} />
        )}
        <section class="card run-values" aria-labelledby="values">
          <h2 id="values" class="unseen">Values of the run</h2>
          <Loaded resource={input} what="the input">
            {({ json, partial }) => <Value title={partial ? "First start's input" : "Run input"} json={json} />}
          </Loaded>
          {run.state !== null && <Value title="Run state" json={textOf(run, "state")} />}
          {run.status === "completed" && <Value title="Run result" json={textOf(run, "result")} />}
        </section>
      </div>
      {action && <RunDialog action={action} run={run} tree={tree} input={input.data?.json} onClose={close} />}
    </>
  );
}

export function RunPage({ id, query }: { id: string; query: URLSearchParams }): JSX.Element {
  const live = useLiveRun(id);
  if (live.error instanceof ApiError && live.error.code === "UnknownRunError") {
    return (
      <>
        <PageHead title={shortId(id)} under="Runs" />
        <div class="card">
          <Empty title="There is no run with this id">
            <p>It may have been deleted. Check that the id is whole, or <a href={href(["runs"])}>see all runs</a>.</p>
          </Empty>
        </div>
      </>
    );
  }
  return (
    <Loaded resource={live} what="the run">
      {(data) => (
        <Dated.Provider value={spansDays(data.tree)}>
          <RunView {...data} query={query} reload={live.reload} />
        </Dated.Provider>
      )}
    </Loaded>
  );
}
