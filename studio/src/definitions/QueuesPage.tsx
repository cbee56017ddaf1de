import type { Schemas } from "@satay/client";
import type { JSX } from "preact";
import { satay } from "../lib/api";
import { count, plural, wholeSeconds } from "../lib/format";
import { useResource } from "../lib/resource";
import { href } from "../lib/route";
import { QueuedFor } from "../run/QueuedFor";
import { Empty, Loaded } from "../ui/Notice";
import { Fact, Masked, PageHead, useSome } from "../ui/parts";
import { Status } from "../ui/Status";
import { Table, type Column } from "../ui/Table";
import { POLL_MS } from "./Listing";
import { Trouble } from "./trouble";

type Queue = Schemas["Queue"];
type Lane = Schemas["QueueLane"];

/** Where the service stops counting. */
const MOST_COUNTED = 100_000;

const keyOf = ({ kind, name }: Queue): string => `${kind}/${name}`;
const queueHref = ({ kind, name }: Queue): string => href(["queues", kind, name]);
const runsHref = ({ kind, name }: Queue, lane?: string): string =>
  href(["runs"], kind === "task" ? { queued_task: name } : { status: "queued", workflow: name, lane });

/** The sum of some counts, any of which may have been cut short. */
const counted = (...parts: number[]): string =>
  count(parts.reduce((sum, n) => sum + n)) + (parts.some((n) => n >= MOST_COUNTED) ? "+" : "");

const longestWait = ({ backlog, oldest_age: age }: Queue | Lane): string =>
  (backlog > 0 ? wholeSeconds(Math.floor(age), 2) : "–");

function State({ queue: { paused, breaker, open_lanes: open } }: { queue: Queue }): JSX.Element {
  return (
    <span class="chips">
      {paused && <Status status="paused" />}
      {breaker === "open" && <Trouble>breaker open</Trouble>}
      {open > 0 && <Trouble>breaker open in {plural(open, "lane")}</Trouble>}
      {breaker === "closed" && open === 0 && <span class="tag">breaker closed</span>}
    </span>
  );
}

const QUEUE_COLUMNS: Column<Queue>[] = [
  { title: "Queue", class: "lead wraps", cell: (queue) => <a href={queueHref(queue)}>{queue.name}</a> },
  { title: "Kind", cell: ({ kind }) => <span class="tag">{kind}</span> },
  { title: "State", class: "spare", cell: (queue) => <State queue={queue} /> },
  {
    title: "Queued", class: "number named",
    // One run may have many calls in a task's queue, so the figure says what it counts.
    cell: (queue) => (
      <a href={runsHref(queue)}>
        {counted(queue.backlog, queue.scheduled)} {queue.kind === "task" ? "call" : "run"}
        {queue.backlog + queue.scheduled !== 1 && "s"}
      </a>
    ),
  },
  { title: "Due", class: "number named", cell: ({ backlog }) => counted(backlog) },
  { title: "Longest wait", class: "number named", cell: longestWait },
];

export function QueueTable({ queues }: { queues: Queue[] }): JSX.Element {
  const [rows, more] = useSome(queues, 10, 100);
  return <><Table label="Queues" columns={QUEUE_COLUMNS} rows={rows} keyOf={keyOf} />{more}</>;
}

function Lanes({ queue }: { queue: Queue }): JSX.Element {
  const columns: Column<Lane>[] = [
    {
      title: "Busiest lanes", class: "lead wraps",
      cell: ({ lane }) => {
        if (lane === null) return <span class="muted">No lane</span>;
        // The list's lanes are those of runs, and not of their calls.
        const text = <Masked text={lane} />;
        return queue.kind === "workflow" ? <a href={runsHref(queue, lane)}>{text}</a> : text;
      },
    },
    { title: "First in line", class: "wraps wide", cell: ({ queued_for: hold }) => hold && <QueuedFor hold={hold} /> },
    { title: "Due", class: "number named", cell: ({ backlog }) => count(backlog) },
    { title: "Longest wait", class: "number named", cell: longestWait },
  ];
  const { name, lanes } = queue;
  return <Table label={`Lanes of ${name}`} columns={columns} rows={lanes} keyOf={({ lane }) => lane ?? ""} />;
}

function QueueCard({ queue }: { queue: Queue }): JSX.Element {
  const { kind, name } = queue;
  return (
    <section class="card queue" aria-label={`The ${kind} ${name}`}>
      <div class="toolbar">
        <h2><a href={href([`${kind}s`, name])}>{name}</a></h2>
        <span class="tag">{kind}</span>
        <State queue={queue} />
        <a class="toolbar-end" href={runsHref(queue)}>See its runs</a>
      </div>
      <dl class="facts">
        <Fact name={kind === "task" ? "Calls due" : "Runs due"}>{counted(queue.backlog)}</Fact>
        <Fact name="Longest wait">{longestWait(queue)}</Fact>
        <Fact name="Due later">{counted(queue.scheduled)}</Fact>
        {queue.active !== null && <Fact name="Slots in use">{counted(queue.active)}</Fact>}
      </dl>
      {queue.lanes.length > 0 && <Lanes queue={queue} />}
    </section>
  );
}

/** All queues, or the one that `only` names by its kind and name. */
export function QueuesPage({ only }: { only: string[] }): JSX.Element {
  const queues = useResource((signal) => satay().queues({ signal }), [], { everyMs: POLL_MS });
  const wanted = only.join("/");
  const [shown, more] = useSome(queues.data?.filter((queue) => !wanted || keyOf(queue) === wanted) ?? [], 20);
  return (
    <>
      {wanted ? <PageHead title={only.join(" ")} under="Queues" /> : <PageHead title="Queues" />}
      <Loaded resource={queues} what="the queues">
        {() => (shown.length > 0 ? <>{shown.map((queue) => <QueueCard key={keyOf(queue)} queue={queue} />)}{more}</> : (
          <div class="card">
            <Empty title="Nothing is queued">
              <p>Calls and runs show here while a limit, a breaker, a pause or a delay holds them back.</p>
            </Empty>
          </div>
        ))}
      </Loaded>
    </>
  );
}
