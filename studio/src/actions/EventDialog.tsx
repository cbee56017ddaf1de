import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { newKey, readEvent, satay, type TreeNode } from "../lib/api";
import { useResource } from "../lib/resource";
import { typedJson } from "../lib/values";
import { Dialog, type Closable } from "../ui/Dialog";
import { CodeField, TextField } from "../ui/Field";
import { Notice } from "../ui/Notice";

export function EventDialog({ id, wait, onClose }: Closable & { id: string; wait: TreeNode | undefined }): JSX.Element {
  // A node's name joins the types with commas, which a type may hold too.
  const awaited = useResource(async (signal) => {
    if (!wait?.name?.includes(",")) return undefined;
    const { payload } = await readEvent(id, wait.seq, signal);
    return payload.event_types ?? [wait.name];
  }, []).data ?? (wait?.name && !wait.name.includes(",") ? [wait.name] : []);
  const [typed, setType] = useState<string>();
  const [key, setKey] = useState(wait?.key ?? "");
  const [payload, setPayload] = useState("");
  const [idempotencyKey] = useState(newKey);
  const [repeated, setRepeated] = useState(false);
  const type = typed ?? awaited[0] ?? "";
  const send = async (): Promise<void> => {
    const body = {
      // Spaces that were pasted would leave the event unmatched, but those of the wait itself are meant.
      event_type: awaited.includes(type) ? type : type.trim(),
      key: (key === wait?.key ? key : key.trim()) || undefined,
      payload: typedJson("payload", payload),
    };
    if ((await satay().sendEvent(body, { runId: id, key: idempotencyKey })).repeated) setRepeated(true);
    else onClose();
  };
  return (
    <Dialog title="Send an event" submit={repeated ? undefined : "Send"} onSubmit={send} onClose={onClose}>
      <p>The run keeps the event until one of its waits has the same type and key.</p>
      <div class="field-pair">
        <TextField label="Type" required value={type} onChange={setType} choices={awaited.map((t) => [t, t])} />
        <TextField label="Key" value={key} onChange={setKey} />
      </div>
      <CodeField label="Payload" hint="JSON. Left empty, it arrives as {}." value={payload} onChange={setPayload} />
      {repeated && <Notice tone="warn" icon="warning" alert>Your earlier try had arrived, and is the one kept.</Notice>}
    </Dialog>
  );
}
