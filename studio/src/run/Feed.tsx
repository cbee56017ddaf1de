import type { Schemas } from "@satay/client";
import type { JSX } from "preact";
import { readEvent, type Tree } from "../lib/api";
import { useResource } from "../lib/resource";
import { textOf } from "../lib/values";
import { Loaded } from "../ui/Notice";
import { Masked, useSome } from "../ui/parts";
import { Value } from "../ui/Value";
import { Moment } from "./Moment";

function Entry({ id, entry: { seq, ts, type } }: { id: string; entry: Schemas["FeedEntry"] }): JSX.Element {
  const event = useResource((signal) => readEvent(id, seq, signal), [id, seq]);
  return (
    <li>
      <p class="feed-head">
        <strong>{type === null ? "State" : <>Emitted <code><Masked text={type} /></code></>}</strong>
        <span class="muted"><Moment time={ts} /></span>
      </p>
      <Loaded resource={event} what="the value">
        {({ payload }) => <Value title="Value" json={textOf(payload, "value_ref")} />}
      </Loaded>
    </li>
  );
}

/** The states that a run has set and the values that it has emitted, the latest first. */
export function Feed({ tree }: { tree: Tree }): JSX.Element {
  const [entries, more] = useSome(tree.feed?.toReversed() ?? [], 10, 50);
  return (
    <>
      <h2 class="unseen">Feed, the latest first</h2>
      <ol class="feed">{entries.map((entry) => <Entry key={entry.seq} id={tree.run_id} entry={entry} />)}</ol>
      {more}
    </>
  );
}
