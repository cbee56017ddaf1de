import type { Schemas } from "@satay/client";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { newKey, satay, type Run, type TreeNode } from "../lib/api";
import { go, runHref } from "../lib/route";
import { MASK, pretty, typedJson } from "../lib/values";
import { Dialog, type Closable } from "../ui/Dialog";
import { CodeField } from "../ui/Field";
import { Check } from "../ui/parts";
import { VersionField } from "./VersionField";

interface Props extends Closable {
  run: Run;
  /** The run's input, as JSON. */
  input: string;
  /** The step to cut before. Without one, the fork starts from the top. */
  before: TreeNode | undefined;
}

function cut(node: TreeNode | undefined): Schemas["ForkRunRequest"] {
  if (node?.kind !== "call" || node.name === null) return { fork_point_seq: node ? node.seq - 1 : 1 };
  return { before_task: node.name, before_key: node.key ?? undefined, before_ordinal: node.ordinal ?? undefined };
}

export function ForkDialog({ run, input, before, onClose }: Props): JSX.Element {
  const [original] = useState(() => pretty(input));
  const [typed, setTyped] = useState(original);
  const [version, setVersion] = useState("");
  const [reuseResults, setReuseResults] = useState(false);
  const [reuseKeys, setReuseKeys] = useState(false);
  const [key] = useState(newKey);
  const hint = original.includes(MASK)
    ? "The workflow's input, as JSON. A mask that you leave in place keeps its hidden value."
    : "The workflow's input, as JSON.";
  const fork = async (): Promise<void> => {
    const forked = await satay().fork(run.run_id, {
      ...cut(before),
      workflow_input: typed !== original ? typedJson("input", typed) : undefined,
      code_version: version || undefined, reuse_results: reuseResults, reuse_keys: reuseKeys,
    }, { key });
    go(runHref(forked.run_id));
  };
  return (
    <Dialog title={before ? "Fork from here" : "Fork from the start"} submit="Fork" onSubmit={fork} onClose={onClose}>
      <p>
        {before
          ? <>A new run keeps what happened before <code>{before.identity}</code>, and goes on from there. </>
          : "A new run does all of the work again. "}
        {!reuseKeys && <strong>Its calls get new idempotency keys, so their effects happen again.</strong>}
      </p>
      <CodeField label="Input" hint={hint} takesMask value={typed} onChange={setTyped} />
      <VersionField run={run} usual="newest" value={version} onChange={setVersion} />
      <Check checked={reuseResults} onChange={setReuseResults}
        hint="A later call that completed with the same input is not sent again.">Reuse results</Check>
      <Check checked={reuseKeys} onChange={setReuseKeys}
        hint="An idempotent handler then answers as it did before, and repeats no effect.">
        Reuse idempotency keys
      </Check>
    </Dialog>
  );
}
