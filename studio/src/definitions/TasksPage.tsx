import { dataOf } from "@satay/client";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { satay, useIsAdmin, type Task } from "../lib/api";
import { count, duration, plural } from "../lib/format";
import { useResource } from "../lib/resource";
import { href } from "../lib/route";
import { textOf } from "../lib/values";
import { Dialog } from "../ui/Dialog";
import type { Done } from "../ui/Outcome";
import { Loaded } from "../ui/Notice";
import { Button, Fact, Masked, PageHead } from "../ui/parts";
import { Status } from "../ui/Status";
import type { Column } from "../ui/Table";
import { Value } from "../ui/Value";
import { Listing, POLL_MS } from "./Listing";

const seconds = (n: number): string => duration(n * 1000);
const retriesOf = (task: Task): string =>
  (task.retry_for === null ? count(task.retries) : `for ${seconds(task.retry_for)}`);
const statusOf = (task: Task): JSX.Element => <Status status={task.paused ? "paused" : "active"} />;
const endpointOf = (task: Task): JSX.Element =>
  <><span class="muted">{task.method}</span> <Masked text={task.url} /></>;

function Pause({ task: { name, paused }, onChange }: { task: Task; onChange: () => void }): JSX.Element {
  // What was asked for stays the same if someone else pauses or resumes the task meanwhile.
  const [asked, ask] = useState<"Pause" | "Resume">();
  const change = async (): Promise<Done> => {
    const path = asked === "Pause" ? "/v1/tasks/{name}/pause" : "/v1/tasks/{name}/resume";
    await satay().api.POST(path, { params: { path: { name } } });
    onChange();
    return { words: `The task is ${asked === "Pause" ? "paused" : "active"}.` };
  };
  const verb = paused ? "Resume" : "Pause";
  return (
    <>
      <Button icon={paused ? "play" : "pause"} onClick={() => ask(verb)}>
        {verb}<span class="unseen"> {name}</span>
      </Button>
      {asked && (
        <Dialog title={`${asked} ${name}`} submit={asked} onSubmit={change} onClose={() => ask(undefined)}>
          <p>
            {asked === "Pause"
              ? "No new attempt is sent, in any run, until you resume it. Calls wait, and use up no retries."
              : "The calls that have waited are sent, within the task's concurrency and rate."}
          </p>
        </Dialog>
      )}
    </>
  );
}

function Traits({ task }: { task: Task }): JSX.Element {
  return (
    <>
      {task.side_effect && <span class={task.idempotent ? "tag" : "tag warn"}>side effect</span>}
      {task.idempotent && <span class="tag">idempotent</span>}
      {task.mode === "callback" && <span class="tag">callback</span>}
    </>
  );
}

export function TasksPage(): JSX.Element {
  const tasks = useResource(
    async (signal) => (await dataOf(satay().api.GET("/v1/tasks", { signal }))).tasks, [], { everyMs: POLL_MS },
  );
  const columns: Column<Task>[] = [
    {
      title: "Task", class: "lead",
      cell: ({ name }) => <a class="row-link clip" href={href(["tasks", name])}>{name}</a>,
    },
    { title: "Status", class: "end", cell: statusOf },
    {
      title: "Endpoint", class: "fill",
      cell: (task) =>
        <span class="details"><span class="mono clip">{endpointOf(task)}</span><Traits task={task} /></span>,
    },
    { title: "Retries", class: "number named", cell: retriesOf },
    { title: "Timeout", class: "number named", cell: ({ timeout }) => seconds(timeout) },
  ];
  if (useIsAdmin()) {
    columns.push({ title: "Action", class: "action", cell: (task) => <Pause task={task} onChange={tasks.reload} /> });
  }
  return <Listing title="Tasks" resource={tasks} columns={columns}>A task is an endpoint that workflows call.</Listing>;
}

function Definition({ task }: { task: Task }): JSX.Element {
  const yes = (holds: boolean): string => (holds ? "Yes" : "No");
  return (
    <section class="card padded" aria-labelledby="definition">
      <h2 id="definition" class="mono endpoint">{endpointOf(task)}</h2>
      <dl class="facts grid">
        <Fact name="Retries">{retriesOf(task)}</Fact>
        <Fact name="Timeout">{seconds(task.timeout)}</Fact>
        <Fact name="Backoff">Random; base {seconds(task.backoff.base)}, cap {seconds(task.backoff.cap)}</Fact>
        <Fact name="Statuses not retried">{task.no_retry_statuses.join(", ") || "None"}</Fact>
        <Fact name="Side effect">{yes(task.side_effect)}</Fact>
        <Fact name="Idempotent">{yes(task.idempotent)}</Fact>
        <Fact name="Concurrency">{task.concurrency === null ? "The default" : count(task.concurrency)}</Fact>
        <Fact name="Rate">{task.rate === null ? "No limit" : `${task.rate} a second`}</Fact>
        {task.lane !== null && <Fact name="Lane"><code>{task.lane}</code></Fact>}
        {task.lane_concurrency !== null && <Fact name="Lane concurrency">{count(task.lane_concurrency)}</Fact>}
        {task.lane_rate !== null && <Fact name="Lane rate">{task.lane_rate} a second</Fact>}
        {task.breaker !== null && <Fact name="Breaker">Opens after {plural(task.breaker.failures, "failure")}</Fact>}
        <Fact name="Mode">{task.mode}</Fact>
        <Fact name="Encoding">{task.encoding}</Fact>
        <Fact name="Arrays">{task.arrays}</Fact>
        <Fact name="Response">{task.response}</Fact>
        {task.heartbeat_timeout !== null && <Fact name="Heartbeat timeout">{seconds(task.heartbeat_timeout)}</Fact>}
        {task.usage_path !== null && <Fact name="Usage path"><code>{task.usage_path}</code></Fact>}
        {task.model_path !== null && <Fact name="Model path"><code>{task.model_path}</code></Fact>}
        {task.signing_secret !== null && <Fact name="Signing secret"><Masked text={task.signing_secret} /></Fact>}
      </dl>
      {Object.keys(task.headers).length > 0 && <Value title="Headers" json={textOf(task, "headers")} />}
      {task.auth !== null && <Value title="Auth" json={textOf(task, "auth")} />}
      {task.tls !== null && <Value title="TLS" json={textOf(task, "tls")} />}
    </section>
  );
}

export function TaskPage({ name }: { name: string }): JSX.Element {
  const task = useResource(
    (signal) => dataOf(satay().api.GET("/v1/tasks/{name}", { params: { path: { name } }, signal })),
    [name], { everyMs: POLL_MS },
  );
  const isAdmin = useIsAdmin();
  return (
    <>
      <PageHead title={name} under="Tasks" badge={task.data && statusOf(task.data)}>
        {isAdmin && task.data && <Pause task={task.data} onChange={task.reload} />}
      </PageHead>
      <Loaded resource={task} what="the task">{(data) => <Definition task={data} />}</Loaded>
    </>
  );
}
