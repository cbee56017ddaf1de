import { hasEnded } from "@satay/client";
import type { JSX } from "preact";
import { useMayRun, type Run, type Tree, type TreeNode } from "../lib/api";
import { count, instant } from "../lib/format";
import { runHref } from "../lib/route";
import { Notice } from "../ui/Notice";
import { Button, ErrorText, Masked, useSome } from "../ui/parts";
import { Ago, Countdown } from "../ui/Time";
import { Failure, ItemFailures } from "./Failures";
import { Holds } from "./Holds";
import type { Items } from "./maps";
import { QueuedFor } from "./QueuedFor";
import { retryTime } from "./rows";
import { others, StepLink } from "./StepLink";

export const isOpenWait = (node: TreeNode): boolean => node.kind === "wait" && node.status === "waiting";

function Stopped({ tree: { cancel, status, finished_at: end } }: { tree: Tree }): JSX.Element | null {
  if (!cancel) return null;
  if (end !== null) {
    if (status !== "cancelled" || !cancel.reason) return null;
    return <Notice tone="quiet" icon="stopped"><strong>Cancelled:</strong> <Masked text={cancel.reason} /></Notice>;
  }
  return (
    <Notice tone="warn" icon="stopped">
      <p>
        <strong>Cleaning up,</strong> because{" "}
        {cancel.by_deadline
          ? "its deadline has passed. It will end as failed."
          : "it was asked to stop. It will end as cancelled."}
      </p>
      {!cancel.by_deadline && cancel.reason && <p>The reason given: <Masked text={cancel.reason} /></p>}
    </Notice>
  );
}

function Retried({ id, tree }: { id: string; tree: Tree }): JSX.Element {
  if (tree.deleted_runs?.includes(id)) {
    return <Notice tone="quiet" icon="retry">This run has been retried, and the retry has been deleted.</Notice>;
  }
  return (
    <Notice tone="quiet" icon="retry" action={<a class="button" href={runHref(id)}>Open the retry</a>}>
      This run has been retried. The retry is a new run, and this one stays as it ended.
    </Notice>
  );
}

function Retrying({ tree }: { tree: Tree }): JSX.Element | null {
  const retrying = tree.nodes.filter(({ status }) => status === "retrying");
  const [node] = retrying;
  const last = node?.attempts.at(-1);
  if (!node || !last?.error) return null;
  const due = retryTime(last);
  return (
    <Notice tone="warn" icon="retry" action={<StepLink node={node} />}>
      <ErrorText error={last.error} />
      <p>
        <code>{node.identity}</code> makes attempt {count(last.attempt + 1)} {due !== null && <Countdown to={due} />}.
        {others(retrying, "will be tried again too")}
      </p>
    </Notice>
  );
}

function Asleep({ tree }: { tree: Tree }): JSX.Element | null {
  const due = tree.nodes.reduce((soonest, { kind, status, fire_at: at }) =>
    (kind === "timer" && status === "waiting" && at ? Math.min(soonest, instant(at)) : soonest), Infinity);
  if (tree.status !== "waiting" || due === Infinity) return null;
  return <Notice tone="wait" icon="clock">Sleeping. It wakes <Countdown to={due} />.</Notice>;
}

function Waits({ tree, onSend }: { tree: Tree; onSend: (wait: TreeNode) => void }): JSX.Element {
  const mayRun = useMayRun();
  const [waits, more] = useSome(tree.nodes.filter(isOpenWait), 2, 20);
  return (
    <>
      {waits.map((wait) => (
        <Notice key={wait.identity} tone="wait" icon="clock"
          action={mayRun && <Button icon="send" onClick={() => onSend(wait)}>Send it</Button>}>
          Waiting for the event <code>{wait.name}</code>
          {wait.key !== null && <> with the key <code>{wait.key}</code></>}.
          {wait.fire_at && <> It times out <Countdown to={instant(wait.fire_at)} />.</>}
        </Notice>
      ))}
      {more}
    </>
  );
}

/** What someone who opens a run needs to know first: why it failed, or what it is held up by. */
export function Notices({ run, tree, items, onSend }: {
  run: Run; tree: Tree; items: Items; onSend: (wait: TreeNode) => void;
}): JSX.Element {
  return (
    <>
      <Stopped tree={tree} />
      <Failure run={run} tree={tree} items={items} />
      <ItemFailures tree={tree} items={items} />
      {run.retried_as && <Retried id={run.retried_as} tree={tree} />}
      {run.queued_for && <Notice tone="wait" icon="clock">Queued. <QueuedFor hold={run.queued_for} /></Notice>}
      {run.pause && (
        <Notice tone="warn" icon="pause">
          <strong>{run.pause.diverged ? "Paused, because a replay parted from the journal" : "Paused"}</strong>
          {run.pause.reason && <p>{!run.pause.diverged && "The reason given: "}<Masked text={run.pause.reason} /></p>}
          <p>It was paused <Ago time={run.pause.paused_at} />, and goes no further until it is resumed.</p>
        </Notice>
      )}
      {!run.pause && <Retrying tree={tree} />}
      <Asleep tree={tree} />
      <Waits tree={tree} onSend={onSend} />
      {!hasEnded(tree) && <Holds tree={tree} />}
      {run.warnings.map(({ code, task_name: task, message }) => (
        <Notice key={`${code} ${task}`} tone="warn" icon="warning">
          <strong class="sentence">{code.replaceAll("_", " ")}</strong><p class="sentence">{message}</p>
        </Notice>
      ))}
    </>
  );
}
