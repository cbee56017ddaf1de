import { dataOf } from "@satay/client";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { readEvent, satay, type Tree } from "../lib/api";
import { eventParts } from "../lib/lines";
import { useResource } from "../lib/resource";
import { textOf } from "../lib/values";
import { Copy } from "../ui/Copy";
import { Empty, Loaded } from "../ui/Notice";
import { Disclosure, Masked, Search, useSome } from "../ui/parts";
import { Value } from "../ui/Value";
import { useFilter } from "./address";
import { Moment } from "./Moment";

function toneOf(type: string): string {
  if (type.endsWith("Failed")) return "bad";
  if (type.endsWith("Completed")) return "good";
  return /Resumed|Cancel/.test(type) ? "warn" : "plain";
}

function Payload({ id, seq }: { id: string; seq: number }): JSX.Element {
  const event = useResource((signal) => readEvent(id, seq, signal), [id, seq]);
  return (
    <Loaded resource={event} what="the event">{(e) => <Value title="Payload" json={textOf(e, "payload")} />}</Loaded>
  );
}

function EventLine({ id, line }: { id: string; line: string }): JSX.Element {
  const { seq, time, type, words } = eventParts(line);
  const summary = (
    <>
      <span class="event-seq">{seq}</span>
      <Moment time={time} />
      <span class={`event-type ${toneOf(type)}`}>{line.startsWith("⚡") && "⚡ "}{type}</span>
      <span class="event-words"><Masked text={words} /></span>
    </>
  );
  return <li><Disclosure summary={summary}>{() => <Payload id={id} seq={Number(seq)} />}</Disclosure></li>;
}

function Lines({ id, text }: { id: string; text: string }): JSX.Element {
  const [search, setSearch] = useFilter("events");
  const matching = useMemo(() => {
    const wanted = search.trim().toLowerCase();
    return text.split("\n").slice(1, -1).filter((line) => line.toLowerCase().includes(wanted));
  }, [text, search]);
  const [lines, more] = useSome(matching, 200, 1000);
  return (
    <>
      <div class="toolbar">
        <Search label="Filter events" value={search} onChange={setSearch} />
        <Copy what="the timeline" text={() => text} />
      </div>
      {lines.length === 0 && <Empty title="No event matches"><p>Change the filter to see more.</p></Empty>}
      <h2 class="unseen">Timeline</h2>
      <ol class="timeline">{lines.map((line) => <EventLine key={line} id={id} line={line} />)}</ol>
      {more}
    </>
  );
}

export function Timeline({ tree }: { tree: Tree }): JSX.Element {
  const id = tree.run_id;
  const params = { path: { id } };
  const timeline = useResource(
    (signal) => dataOf(satay().api.GET("/v1/runs/{id}/timeline", { params, parseAs: "text", signal })),
    [id], { revision: tree },
  );
  return <Loaded resource={timeline} what="the timeline">{(text) => <Lines id={id} text={text} />}</Loaded>;
}
