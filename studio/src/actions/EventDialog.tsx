import { dataOf, type Schemas } from "@satay/client";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { newKey, readEvent, satay, type Run, type TreeNode } from "../lib/api";
import { useResource } from "../lib/resource";
import { typedJson } from "../lib/values";
import { Dialog, type Closable } from "../ui/Dialog";
import { CodeField, TextField } from "../ui/Field";
import { Loaded, Notice } from "../ui/Notice";
import { isInDoubt, type Done } from "../ui/Outcome";
import { Check } from "../ui/parts";

/** How long to wait for the run to take an event that it was waiting for. */
const ANSWER_SECONDS = 3;

interface Wait {
  identity: string;
  types: string[];
  /** It belongs to `ctx.onEvent`, whose handler takes every event alike, each by a wait of its own. */
  handler: boolean;
}

/** Reads what a wait takes. A node's name joins the types with commas, which a type may hold too. */
async function readWait(id: string, node: TreeNode, signal: AbortSignal): Promise<Wait> {
  const { payload } = await readEvent(id, node.seq, signal);
  const types = payload.event_types ?? [node.name ?? ""];
  return { identity: node.identity, types, handler: Boolean(payload.handler) };
}

/** Sends an event, and says what became of it. `stay` is set unless the run simply took it. */
async function deliver(id: string, body: Schemas["SendEventRequest"], key: string, awaited: boolean): Promise<Done> {
  const params = { path: { id }, query: { wait: awaited ? ANSWER_SECONDS : 0 }, header: { "Idempotency-Key": key } };
  const answer = await dataOf(satay().api.POST("/v1/runs/{id}/events", { params, body }));
  if ("error" in answer && answer.error) {
    const { type, message = "" } = answer.error;
    return { words: `The run took the event, and its handler failed with ${type}: ${message}`, stay: true };
  }
  if ("reply" in answer) return { words: "The run has taken the event." };
  const words = awaited
    ? "The event is stored, and the run has yet to deal with it."
    : "The event is stored unread, until the run waits for this type and key.";
  return { words, stay: true };
}

interface Props extends Closable {
  run: Run;
  /** The waits that are open now. */
  waits: TreeNode[];
  /** The one that the form begins with. */
  wait: TreeNode | undefined;
}

export function EventDialog({ run, waits, wait: first, onClose }: Props): JSX.Element {
  const id = run.run_id;
  // The form answers only a wait that was there to be seen when it opened.
  const [seen] = useState(() => [...first ? [first] : [], ...waits]);
  const types = useResource(async (signal) => (first ? (await readWait(id, first, signal)).types : []), []);
  const offered = types.data;
  const [typed, setType] = useState<string>();
  const [typedKey, setKey] = useState(first?.key ?? "");
  const [payload, setPayload] = useState("");
  const [idempotencyKey] = useState(newKey);
  const [sending, setSending] = useState(false);
  const [told, tell] = useState<string>();
  // Spaces that were pasted would leave the event unmatched, but those of the wait itself are meant.
  const shownType = typed ?? offered?.[0] ?? "";
  const type = offered?.includes(shownType) ? shownType : shownType.trim();
  const key = typedKey === first?.key ? typedKey : typedKey.trim();
  const found = useResource(async (signal) => {
    for (const node of seen) {
      if ((node.key ?? "") !== key || !`,${node.name},`.includes(`,${type},`)) continue;
      const wait = await readWait(id, node, signal);
      if (wait.types.includes(type)) return wait;
    }
    return null;
  }, [type, key]);
  const wait = found.data;
  const [confirmed, confirm] = useState("");
  const address = JSON.stringify([type, key]);
  const anyway = confirmed === address;
  const over = wait && !wait.handler && !waits.some(({ identity }) => identity === wait.identity);
  const awaited = run.waiting_for.some((event) => event.event_type === type && (event.key ?? "") === key);
  const send = async (): Promise<Done> => {
    if (payload.trim() === "") throw new Error("Type the payload, or {} if the event needs none.");
    const body = {
      event_type: type, key: key || undefined, payload: typedJson("payload", payload),
      for_wait: wait && !wait.handler ? wait.identity : undefined,
    };
    setSending(true);
    const done = await deliver(id, body, idempotencyKey, awaited).catch((error: unknown) => {
      setSending(isInDoubt(error)); // If the wait then ends, this event may be why.
      throw error;
    });
    if (done.stay) tell(done.words);
    return done;
  };
  const aim = (): JSX.Element | null => {
    if (sending || type === "") return null;
    if (over) {
      return (
        <Notice tone="warn" icon="warning" alert>
          <strong>The wait that this would answer is over</strong>
          <p>It has had an event, or has timed out. Close this, and see what the run waits for now.</p>
        </Notice>
      );
    }
    if (wait?.handler) return <p>It goes to the run's handler.</p>;
    if (wait) return <p>It goes to the wait <code>{wait.identity}</code>, and no other.</p>;
    return (
      <>
        <Notice tone="warn" icon="warning">
          {awaited
            ? "The run began to wait for this type and key only after you opened the form."
            : "Nothing in the run waits for this type and key."}
        </Notice>
        <Check checked={anyway} onChange={(on) => confirm(on ? address : "")}
          hint="The next wait with this type and key takes it, whatever that asks.">Send it anyway</Check>
      </>
    );
  };
  // The fields come with the type in place, which would otherwise appear under what is being typed.
  const fields = (choices: string[]): JSX.Element => (
    <>
      <div class="field-pair">
        <TextField label="Type" required value={shownType} onChange={setType} choices={choices.map((t) => [t, t])} />
        <TextField label="Key" value={typedKey} onChange={setKey} />
      </div>
      <CodeField label="Payload" hint="JSON. Type {} if it needs none." value={payload} onChange={setPayload} />
      <Loaded resource={found} what="the wait">{aim}</Loaded>
    </>
  );
  return (
    <Dialog title="Send an event" submit={told ? undefined : "Send"} ready={wait ? !over : anyway} onSubmit={send}
      onClose={onClose}>
      {told
        ? <Notice tone="warn" icon="inbox" alert>{told}</Notice>
        : <Loaded resource={types} what="the wait">{fields}</Loaded>}
    </Dialog>
  );
}
