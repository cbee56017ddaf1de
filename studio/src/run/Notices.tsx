import { dataOf, type Schemas } from "@satay/client";
import type { JSX } from "preact";
import { findEvent, satay, useMayRun, type Run, type Tree, type TreeNode } from "../lib/api";
import { count, instant, plural } from "../lib/format";
import { useResource } from "../lib/resource";
import { here, href, runHref } from "../lib/route";
import { textOf } from "../lib/values";
import { Notice } from "../ui/Notice";
import { Button, ErrorText, Masked, useSome } from "../ui/parts";
import { Countdown } from "../ui/Time";
import { Value } from "../ui/Value";
import { QueuedFor } from "./QueuedFor";
import { retryTime } from "./rows";

const TASKS_POLL_MS = 3000;

export const isOpenWait = (node: TreeNode): boolean => node.kind === "wait" && node.status === "waiting";

function StepLink({ node }: { node: TreeNode }): JSX.Element {
  const words = node.kind === "call" ? "See the attempts" : "See the step";
  return <a class="button" href={here({ step: node.identity, tab: null })}>{words}</a>;
}

const others = (nodes: TreeNode[], what: string): string =>
  nodes.length > 1 ? ` ${plural(nodes.length - 1, "other step")} ${what}.` : "";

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

function Failure({ run, tree }: { run: Run; tree: Tree }): JSX.Element | null {
  const { error } = run;
  const failed = tree.nodes.filter(({ status }) => status === "failed");
  const [first] = failed;
  if (!error) {
    if (!first || run.status !== "completed") return null;
    return (
      <Notice tone="warn" icon="warning" action={<StepLink node={first} />}>
        The run completed, but {plural(failed.length, "step")} failed on the way.
      </Notice>
    );
  }
  const cause = failed.findLast((node) => node.error?.type === error.type && node.error.message === error.message);
  // The stack of a bundled project names its own files, which the service does not have.
  const line = /[ (]workflow\.js:(\d+):/.exec(error.stack ?? "")?.[1];
  const source = href(["workflows", run.workflow_name], { version: run.code_version, line });
  const action = cause ? <StepLink node={cause} /> : line && <a class="button" href={source}>See line {line}</a>;
  return (
    <Notice tone="bad" icon="failed" action={action}>
      <ErrorText error={error} />
      {cause && (
        <p>
          <code>{cause.identity}</code> failed
          {cause.attempts.length > 0 && ` after ${plural(cause.attempts.length, "attempt")}`}.
          {others(failed, "failed too")}
        </p>
      )}
      {!cause && error.stack && <pre class="stack"><Masked text={error.stack.trim()} /></pre>}
      <Details error={error} />
      {!cause && first && (
        <p>
          {plural(failed.length, "step")} had failed before that.{" "}
          <a href={here({ step: first.identity, tab: null })}>See {first.identity}</a>
        </p>
      )}
    </Notice>
  );
}

function Cancelled({ tree }: { tree: Tree }): JSX.Element | null {
  const after = tree.nodes.at(-1)?.seq ?? 0;
  const reason = useResource(
    (signal) => findEvent(tree.run_id, after, ({ type }) => type === "WorkflowCancelled", signal), [],
  ).data?.payload.reason;
  return reason ? <Notice tone="quiet" icon="stopped"><strong>Cancelled:</strong> {reason}</Notice> : null;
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

/** Tells of the paused tasks that hold a run up, which nothing in its journal shows. */
function Paused({ tree }: { tree: Tree }): JSX.Element {
  const held = new Set(tree.nodes.filter((n) => n.status === "pending" || n.status === "retrying").map((n) => n.name));
  const tasks = useResource(
    async (signal) => (held.size > 0 ? (await dataOf(satay().api.GET("/v1/tasks", { signal }))).tasks : []),
    [held.size > 0], { everyMs: held.size > 0 ? TASKS_POLL_MS : undefined },
  ).data ?? [];
  return (
    <>
      {tasks.filter(({ name, paused }) => paused && held.has(name)).map(({ name }) => (
        <Notice key={name} tone="warn" icon="pause"
          action={<a class="button" href={href(["tasks", name])}>See the task</a>}>
          The task <code>{name}</code> is paused, so its calls wait until it is resumed.
        </Notice>
      ))}
    </>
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
export function Notices({ run, tree, onSend }: {
  run: Run; tree: Tree; onSend: (wait: TreeNode) => void;
}): JSX.Element {
  return (
    <>
      {tree.status === "cancelled" && <Cancelled tree={tree} />}
      <Failure run={run} tree={tree} />
      {run.retried_as && (
        <Notice tone="quiet" icon="retry" action={<a class="button" href={runHref(run.retried_as)}>Open the retry</a>}>
          This run has been retried. The retry is a new run, and this one stays as it ended.
        </Notice>
      )}
      {run.queued_for && <Notice tone="wait" icon="clock">Queued. <QueuedFor hold={run.queued_for} /></Notice>}
      {run.pause && (
        <Notice tone="warn" icon="pause">
          <strong>{run.pause.diverged ? "Paused, because a replay parted from the journal" : "Paused"}</strong>
          {run.pause.reason && <p>{run.pause.reason}</p>}
        </Notice>
      )}
      {run.cancelling && <Notice tone="warn" icon="stopped">The run was asked to stop, and is cleaning up.</Notice>}
      <Retrying tree={tree} />
      <Paused tree={tree} />
      <Asleep tree={tree} />
      <Waits tree={tree} onSend={onSend} />
      {run.warnings.map(({ code, task_name: task, message }) => (
        <Notice key={`${code} ${task}`} tone="warn" icon="warning">
          <strong class="sentence">{code.replaceAll("_", " ")}</strong><p class="sentence">{message}</p>
        </Notice>
      ))}
    </>
  );
}
