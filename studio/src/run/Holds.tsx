import { dataOf } from "@satay/client";
import type { JSX } from "preact";
import { satay, type Call, type Tree, type TreeNode } from "../lib/api";
import { instant } from "../lib/format";
import { useResource, type Resource } from "../lib/resource";
import { href } from "../lib/route";
import { textOf } from "../lib/values";
import { Notice } from "../ui/Notice";
import { Disclosure, useSome } from "../ui/parts";
import { statusWords } from "../ui/Status";
import { Ago, Countdown } from "../ui/Time";
import { Value } from "../ui/Value";
import { QUEUED_POLL_MS, QueuedFor } from "./QueuedFor";
import { statusOf } from "./rows";
import { others, StepLink } from "./StepLink";

// These notices tell what a live run's journal does not: it changes with no event, so it is polled.

const MOST_UNREAD = 100;

const isQueued = ({ status }: TreeNode): boolean => status === "pending" || status === "retrying";

export function useCall(id: string, node: TreeNode): Resource<Call> {
  const path = { id, identity: node.identity };
  const changing = isQueued(node) || node.status === "awaiting_callback";
  return useResource(
    (signal) => dataOf(satay().api.GET("/v1/runs/{id}/tasks/{identity}", { params: { path }, signal })),
    [id, node.identity],
    { revision: `${node.status} ${node.attempts.length}`, everyMs: changing ? QUEUED_POLL_MS : undefined },
  );
}

interface Steps {
  id: string;
  /** The step to tell of, and all that are like it. */
  node: TreeNode;
  nodes: TreeNode[];
}

function QueuedCall({ id, node, nodes }: Steps): JSX.Element | null {
  const { lane, queued_for: hold } = useCall(id, node).data ?? {};
  if (!hold || hold.limit === "backoff" || hold.limit === "paused") return null; // Other notices tell of those.
  return (
    <Notice tone="wait" icon="clock" action={<StepLink node={node} />}>
      <code>{node.identity}</code> is queued{lane && <> in the lane <code>{lane}</code></>}. <QueuedFor hold={hold} />
      {others(nodes, "must still be sent too")}
    </Notice>
  );
}

function Callback({ id, node, nodes }: Steps): JSX.Element {
  const call = useCall(id, node).data;
  return (
    <Notice tone="wait" icon="clock" action={<StepLink node={node} />}>
      <p>
        Waiting for the callback of <code>{node.identity}</code>.
        {node.fire_at && <> It times out <Countdown to={instant(node.fire_at)} />.</>}
        {others(nodes, "must be called back too")}
      </p>
      {call && call.progress !== null && <Value title="Progress" json={textOf(call, "progress")} />}
    </Notice>
  );
}

function Child({ node, nodes }: Steps): JSX.Element {
  return (
    <Notice tone="wait" icon="clock" action={<StepLink node={node} />}>
      Waiting for the child <code>{node.identity}</code>, which is {statusWords(statusOf(node))}.
      {others(nodes, "must end too")}
    </Notice>
  );
}

/** Tells of the paused tasks that hold a run up. */
function PausedTasks({ tree }: { tree: Tree }): JSX.Element {
  const held = new Set(tree.nodes.filter(isQueued).map((n) => n.name));
  const tasks = useResource(
    async (signal) => (held.size > 0 ? (await dataOf(satay().api.GET("/v1/tasks", { signal }))).tasks : []),
    [held.size > 0], { everyMs: held.size > 0 ? QUEUED_POLL_MS : undefined },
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

function Unread({ tree }: { tree: Tree }): JSX.Element {
  const query = { run_id: tree.run_id, limit: MOST_UNREAD };
  const page = useResource(
    (signal) => dataOf(satay().api.GET("/v1/events", { params: { query }, signal })),
    [tree.run_id], { revision: tree, everyMs: QUEUED_POLL_MS },
  ).data;
  const [events, more] = useSome(page?.events ?? [], 3, 20);
  return (
    <>
      {events.map((event) => (
        <Notice key={event.id} tone="warn" icon="inbox">
          <p>
            <strong>Unread:</strong> the event <code>{event.event_type}</code>{" "}
            {event.key === null ? "with no key" : <>with the key <code>{event.key}</code></>} came{" "}
            <Ago time={event.received_at} />, and the run has not taken it.
            {event.expires_at && <> It expires <Countdown to={instant(event.expires_at)} />.</>}
          </p>
          <Disclosure summary="What it holds">
            {() => <Value title="Payload" json={textOf(event, "payload")} />}
          </Disclosure>
        </Notice>
      ))}
      {more}
      {!more && page?.next_cursor && <Notice tone="warn" icon="inbox">Later events are unread too.</Notice>}
    </>
  );
}

export function Holds({ tree }: { tree: Tree }): JSX.Element {
  const tell = (Tell: (steps: Steps) => JSX.Element | null, test: (node: TreeNode) => boolean): JSX.Element | null => {
    const nodes = tree.nodes.filter(test);
    return nodes[0] ? <Tell id={tree.run_id} node={nodes[0]} nodes={nodes} /> : null;
  };
  return (
    <>
      <PausedTasks tree={tree} />
      {tree.status !== "paused" && tell(QueuedCall, isQueued)}
      {tell(Callback, ({ status }) => status === "awaiting_callback")}
      {tell(Child, ({ kind, status }) => kind === "child" && status === "running")}
      <Unread tree={tree} />
    </>
  );
}
