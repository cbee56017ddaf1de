import { hasEnded } from "@satay/client";
import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { findEvent, readEvent, useMayRun, type Run, type RunEvent, type TreeNode } from "../lib/api";
import { dateTime, instant } from "../lib/format";
import { useResource } from "../lib/resource";
import { go, here, href, runHref } from "../lib/route";
import { textOf } from "../lib/values";
import { Copy } from "../ui/Copy";
import { Icon } from "../ui/Icon";
import { Loaded } from "../ui/Notice";
import { Button, ErrorText, Fact } from "../ui/parts";
import { Status } from "../ui/Status";
import { Countdown, Elapsed } from "../ui/Time";
import { Section, Value } from "../ui/Value";
import { Attempts } from "./Attempts";
import { useCall } from "./Holds";
import { itemKey } from "./maps";
import { isOpenWait } from "./Notices";
import { QueuedFor } from "./QueuedFor";
import { nodeDetail, nodeName, statusOf } from "./rows";

interface Step {
  run: Run;
  node: TreeNode;
}

function CallDetail({ run, node }: Step): JSX.Element {
  const call = useCall(run.run_id, node);
  const { lane, queued_for: hold } = call.data ?? {};
  return (
    <>
      {lane && <Section title="Lane"><p class="json">{lane}</p></Section>}
      {hold && hold.limit !== "backoff" && <Section title="Queued"><p><QueuedFor hold={hold} /></p></Section>}
      <Section title="Attempts"><Attempts node={node} call={call.data} /></Section>
      <Loaded resource={call} what="the call">
        {(data) => (
          <>
            {data.progress !== null && <Value title="Progress" json={textOf(data, "progress")} />}
            <Value title="Input" json={textOf(data, "input")} />
            {data.status === "completed" && <Value title="Output" json={textOf(data, "output")} />}
            {data.usage.length > 0 && <Value title="Usage" json={textOf(data, "usage")} />}
            <Section title="Idempotency key" aside={<Copy what="the key" text={() => data.idempotency_key} />}>
              <p class="json">{data.idempotency_key}</p>
            </Section>
          </>
        )}
      </Loaded>
    </>
  );
}

function ReceivedEvent({ run, node }: Step): JSX.Element {
  const ends = ({ type, payload }: RunEvent): boolean =>
    type === "ExternalEventReceived" && payload.identity === node.identity;
  const event = useResource((signal) => findEvent(run.run_id, node.seq, ends, signal), []);
  return (
    <Loaded resource={event} what="the event">
      {(found) => found && <Value title="Payload" json={textOf(found.payload, "event_ref")} />}
    </Loaded>
  );
}

function SentEvent({ run, node }: Step): JSX.Element {
  const event = useResource((signal) => readEvent(run.run_id, node.seq, signal), []);
  return (
    <Loaded resource={event} what="the event">
      {({ payload }) => <Value title="Payload" json={textOf(payload, "event_ref")} />}
    </Loaded>
  );
}

function ChildInput({ run, node }: Step): JSX.Element {
  const event = useResource((signal) => readEvent(run.run_id, node.seq, signal), []);
  return (
    <Loaded resource={event} what="the input">
      {({ payload }) => "input_ref" in payload && <Value title="Input" json={textOf(payload, "input_ref")} />}
    </Loaded>
  );
}

function StepFacts({ node }: { node: TreeNode }): JSX.Element {
  const open = node.finished_at === null;
  const item = node.item && itemKey(node.item);
  return (
    <dl class="facts">
      <Fact name="Began">{dateTime(node.scheduled_at)}</Fact>
      {node.status === "held"
        ? <Fact name="Held">It lost a race in the source run. Nothing is done unless the code awaits it again.</Fact>
        : <Fact name={open ? "So far" : "Took"}><Elapsed from={node.scheduled_at} to={node.finished_at} /></Fact>}
      {node.fire_at && (
        <Fact name={node.kind === "timer" ? "Due" : "Times out"}>
          {open ? <Countdown to={instant(node.fire_at)} /> : dateTime(node.fire_at)}
        </Fact>
      )}
      {item !== null && item !== nodeDetail(node) && <Fact name="Map item">{item}</Fact>}
      {node.child_run_id && !node.child_run && <Fact name="Child run">Not stored</Fact>}
      {node.status === "detached" && node.child_run && (
        <Fact name="Child run"><Status status={node.child_run.status} /></Fact>
      )}
      {node.reused && <Fact name="Outcome">Taken from the source run</Fact>}
    </dl>
  );
}

export function StepPanel({ run, node, onSend, onFork }: Step & {
  onSend: (wait: TreeNode) => void; onFork: (before: TreeNode) => void;
}): JSX.Element {
  const mayRun = useMayRun();
  const panel = useRef<HTMLElement>(null);
  useLayoutEffect(() => panel.current?.querySelector("h2")?.focus(), []);
  const close = (): void => {
    document.querySelector<HTMLElement>(".lane[aria-current=true]")?.focus();
    go(here({ step: null }));
  };
  return (
    <section class="card panel" ref={panel} aria-label="Step" onKeyDown={({ key }) => key === "Escape" && close()}>
      <div class="panel-head">
        <h2 tabIndex={-1}>{nodeName(node)} <span class="muted">{nodeDetail(node)}</span></h2>
        <Status status={statusOf(node)} />
        <button type="button" class="icon-button" aria-label="Close the step" onClick={close}>
          <Icon name="close" />
        </button>
      </div>
      <StepFacts node={node} />
      <div class="actions">
        {node.child_run && <a class="button" href={runHref(node.child_run.run_id)}>Open the child run</a>}
        {mayRun && isOpenWait(node) && <Button icon="send" onClick={() => onSend(node)}>Send the event</Button>}
        {mayRun && hasEnded(run) && <Button icon="fork" onClick={() => onFork(node)}>Fork from here</Button>}
        {node.kind === "call" && <a class="button" href={href(["tasks", nodeName(node)])}>See the task</a>}
      </div>
      {node.kind === "call" && <CallDetail run={run} node={node} />}
      {node.kind !== "call" && node.error && <Section title="Error"><ErrorText error={node.error} /></Section>}
      {node.kind === "wait" && node.status === "completed" && <ReceivedEvent run={run} node={node} />}
      {node.kind === "child" && <ChildInput run={run} node={node} />}
      {node.kind === "send" && <SentEvent run={run} node={node} />}
    </section>
  );
}
