import type { Schemas } from "@satay/client";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { newKey, satay, type Run, type TreeNode } from "../lib/api";
import { count } from "../lib/format";
import { runHref } from "../lib/route";
import { MASK, pretty, typedJson } from "../lib/values";
import { Dialog, type Closable } from "../ui/Dialog";
import { CodeField } from "../ui/Field";
import { Loaded, Notice } from "../ui/Notice";
import { Failure, type Done } from "../ui/Outcome";
import { Check } from "../ui/parts";
import { useDryRun } from "./dryRun";
import { SentAgain } from "./SentAgain";
import { useVersions, VersionField } from "./VersionField";

/** A browser takes seconds to lay out a field with megabytes in it, so a longer input gets one only on request. */
const LONGEST_SHOWN = 50_000;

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

/** `edited` is undefined while the input is the source's. */
function InputField({ input, edited, onChange }: {
  input: string; edited: string | undefined; onChange: (edited: string | undefined) => void;
}): JSX.Element {
  const [shown, setShown] = useState(input.length <= LONGEST_SHOWN);
  const original = useMemo(() => (shown ? pretty(input) : ""), [shown]);
  if (!shown) {
    return (
      <p>
        It keeps the input, which has {count(input.length)} characters.{" "}
        <button type="button" class="link" onClick={() => setShown(true)}>Edit the input</button>
      </p>
    );
  }
  const masks = original.includes(MASK) ? " A mask that you leave in place keeps its hidden value." : "";
  return (
    <CodeField label="Input" hint={`The workflow's input, as JSON.${masks}`} takesMask value={edited ?? original}
      onChange={(typed) => onChange(typed === original ? undefined : typed)} />
  );
}

export function ForkDialog({ run, input, before, onClose }: Props): JSX.Element {
  const versions = useVersions(run.workflow_name);
  const [edited, setEdited] = useState<string>();
  const [chosen, choose] = useState<string>();
  const [reuseResults, setReuseResults] = useState(false);
  const [reuseKeys, setReuseKeys] = useState(false);
  const [key] = useState(newKey);
  const version = chosen ?? (versions.data && (versions.data[0] ?? run).code_version);
  const verdict = useDryRun(async (signal) => {
    if (version === undefined) return undefined;
    const request = {
      ...cut(before), workflow_input: edited === undefined ? undefined : typedJson("input", edited),
      code_version: version, reuse_results: reuseResults, reuse_keys: reuseKeys,
    };
    return { request, sends: await satay().planFork(run.run_id, request, { signal }) };
  }, [version, edited, reuseResults, reuseKeys]);
  const request = verdict.data?.plan?.request;
  const fork = async (): Promise<Done> => {
    const forked = await satay().fork(run.run_id, request, { key });
    return { words: "The fork has been made.", address: runHref(forked.run_id) };
  };
  return (
    <Dialog title={before ? "Fork from here" : "Fork from the start"} submit="Fork" ready={request !== undefined}
      onSubmit={fork} onClose={onClose}>
      <p>
        {before
          ? <>A new run keeps what had ended before <code>{before.identity}</code> began, and goes on from there.</>
          : "A new run begins at the top of the workflow."}
      </p>
      <Loaded resource={verdict} what="the dry run">
        {({ plan, refusal }) => (refusal
          ? <Failure error={refusal} />
          : plan && <SentAgain plan={plan.sends} of={run.run_id} />)}
      </Loaded>
      <InputField input={input} edited={edited} onChange={setEdited} />
      {before && edited !== undefined && (
        <Notice tone="warn" icon="warning">
          The steps that are kept ran with the old input, and keep its results.
        </Notice>
      )}
      <VersionField versions={versions} own={run.code_version} value={version} onChange={choose} />
      <Check checked={reuseResults} onChange={setReuseResults}
        hint="A later call that completed with the same input is not sent again.">Reuse results</Check>
      <Check checked={reuseKeys} onChange={setReuseKeys}
        hint="An idempotent handler then answers as it did before, and repeats no effect.">
        Reuse idempotency keys
      </Check>
    </Dialog>
  );
}
