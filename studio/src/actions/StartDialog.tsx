import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { listWorkflows, newKey, satay } from "../lib/api";
import { typedLabels } from "../lib/lines";
import { useResource } from "../lib/resource";
import { runHref } from "../lib/route";
import { typedJson } from "../lib/values";
import { Dialog, type Closable } from "../ui/Dialog";
import { CodeField, SelectField, TextField } from "../ui/Field";
import { Loaded } from "../ui/Notice";
import type { Done } from "../ui/Outcome";
import { useVersions, VersionField } from "./VersionField";

interface Props extends Closable {
  workflow: string | undefined;
  /** The version of that workflow that the page shows, if it shows one. */
  version?: string | undefined;
}

export function StartDialog({ workflow: first, version: shown, onClose }: Props): JSX.Element {
  const workflows = useResource(listWorkflows, []);
  const [workflow, setWorkflow] = useState(first ?? "");
  const versions = useVersions(workflow);
  const [chosen, choose] = useState(shown);
  const version = chosen ?? versions.data?.[0]?.code_version;
  const [input, setInput] = useState("");
  const [labels, setLabels] = useState("");
  const [key, setKey] = useState("");
  const [ownKey] = useState(newKey);
  const names = new Set([workflow, ...(workflows.data ?? []).map(({ name }) => name)]);
  const start = async (): Promise<Done> => {
    if (workflow === "") throw new Error("Choose the workflow to start.");
    const run = await satay().start({
      workflow, code_version: version, input: typedJson("input", input), labels: typedLabels(labels),
      idempotency_key: key.trim() || ownKey,
    });
    return { words: "The run has been started.", address: runHref(run.run_id) };
  };
  return (
    <Dialog title="Start a run" submit="Start" ready={versions.data !== undefined} onSubmit={start} onClose={onClose}>
      <SelectField label="Workflow" value={workflow} onChange={(name) => { setWorkflow(name); choose(undefined); }}
        choices={[...names].sort().map((name) => [name, name || "Choose one…"])}
        hint={workflows.data?.length === 0 && "There is none yet. Add one with PUT /v1/workflows/NAME."} />
      {workflows.error && <Loaded resource={workflows} what="the workflows">{() => null}</Loaded>}
      <VersionField versions={versions} value={version} onChange={choose} />
      <CodeField label="Input" hint="JSON. Left empty, it is null." value={input} onChange={setInput} />
      <CodeField label="Labels" hint="Optional. One name:value on each line." least={2} value={labels}
        onChange={setLabels} />
      <TextField label="Idempotency key" hint="Optional. A key that was used before opens that run instead."
        value={key} onChange={setKey} />
    </Dialog>
  );
}
