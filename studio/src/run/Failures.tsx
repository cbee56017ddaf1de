import type { Schemas } from "@satay/client";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Run, Tree, TreeNode } from "../lib/api";
import { count, plural } from "../lib/format";
import { here } from "../lib/route";
import { textOf } from "../lib/values";
import { Notice } from "../ui/Notice";
import { Disclosure, ErrorText, Masked, useSome } from "../ui/parts";
import { Value } from "../ui/Value";
import { itemKey, type Items, type MapItem, type Tally } from "./maps";
import { others, StepLink } from "./StepLink";

/** A list of at most so many failed items is open from the start. */
const FEW_ITEMS = 5;

/** What a thrown error held beside its message: its own members, then each cause with its members. */
function Details({ error }: { error: Pick<Schemas["ErrorDetail"], "type" | "cause" | "data"> }): JSX.Element {
  const { cause } = error;
  return (
    <>
      {error.data && <Value title={`Data of the ${error.type}`} json={textOf(error, "data")} />}
      {cause && <p class="error-text">Caused by <strong>{cause.type}</strong> <Masked text={cause.message} /></p>}
      {cause && <Details error={cause} />}
    </>
  );
}

export function Failure({ run, tree, items }: { run: Run; tree: Tree; items: Items }): JSX.Element | null {
  const { error } = run;
  const failed = tree.nodes.filter(({ status }) => status === "failed");
  if (!error) {
    const untold = failed.filter(({ item }) => !items.failed.has(item)); // Failed items have a notice of their own.
    if (!untold[0] || run.status !== "completed") return null;
    return (
      <Notice tone="warn" icon="warning" action={<StepLink node={untold[0]} />}>
        The run completed, but {plural(untold.length, "step")} failed on the way.
      </Notice>
    );
  }
  const [first] = failed;
  const cause = failed.find(({ identity }) => identity === tree.failed_by);
  // The stack of a bundled project names its own files, which the service does not have.
  const line = /[ (]workflow\.js:(\d+):/.exec(error.stack ?? "")?.[1];
  const source = here({ tab: "source", line });
  const action = cause ? <StepLink node={cause} /> : line && <a class="button" href={source}>See line {line}</a>;
  return (
    <Notice tone="bad" icon="failed" action={action}>
      {run.status === "cancelled" && <p>Its clean-up failed.</p>}
      <ErrorText error={error} />
      {cause && (
        <p>
          <code>{cause.identity}</code> failed
          {cause.attempts.length > 0 && ` after ${plural(cause.attempts.length, "attempt")}`}.
          {others(failed, "failed too")}
        </p>
      )}
      {!cause && error.stack && <pre class="stack"><Masked text={error.stack.trim()} /></pre>}
      {/* A call's error mostly repeats its last attempt, and would push the steps off the screen. */}
      {cause && (error.data ?? error.cause)
        ? <Disclosure summary="What the error holds">{() => <Details error={error} />}</Disclosure>
        : <Details error={error} />}
      {!cause && first && (
        <p>
          {plural(failed.length, "step")} had failed before that.{" "}
          <a href={here({ step: first.identity, tab: null })}>See {first.identity}</a>
        </p>
      )}
    </Notice>
  );
}

function FailedItems({ failures, nodes }: { failures: MapItem[]; nodes: TreeNode[] }): JSX.Element {
  const [shown, more] = useSome(failures, 20, 200);
  const byIdentity = useMemo(() => new Map(nodes.map((node) => [node.identity, node])), [nodes]);
  const lastOfItem = useMemo(() => new Map(nodes.map((node) => [node.item, node])), [nodes]);
  return (
    <>
      <ul class="failed-items">
        {shown.map(({ item, identity, error }) => {
          const node = identity === undefined ? lastOfItem.get(item) : byIdentity.get(identity);
          return (
            <li key={item}>
              <div><code><Masked text={itemKey(item)} /></code>{error && <ErrorText error={error} />}</div>
              {node && <StepLink node={node} />}
            </li>
          );
        })}
      </ul>
      {more}
    </>
  );
}

function MapFailures({ tally: { items, failures }, tree }: { tally: Tally; tree: Tree }): JSX.Element {
  return (
    <Notice tone="warn" icon="warning">
      <Disclosure summary={`${count(failures.length)} of a map's ${plural(items, "item")} failed`}
        open={failures.length <= FEW_ITEMS && tree.status !== "failed"}>
        {() => <FailedItems failures={failures} nodes={tree.nodes} />}
      </Disclosure>
    </Notice>
  );
}

export function ItemFailures({ tree, items }: { tree: Tree; items: Items }): JSX.Element {
  const [failing, more] = useSome([...items.tallies.values()].filter(({ failures }) => failures.length > 0), 2, 20);
  return (
    <>
      {items.trouble && (
        <Notice tone="warn" icon="warning">
          <strong>Could not count the items of the maps</strong><p class="sentence">{items.trouble}</p>
        </Notice>
      )}
      {failing.map((tally) => <MapFailures key={tally.map} tally={tally} tree={tree} />)}
      {more}
    </>
  );
}
