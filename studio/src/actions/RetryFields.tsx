import type { Schemas } from "@satay/client";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { SelectField, TextField } from "../ui/Field";

export type RetryOptions = Pick<Schemas["RetryRunRequest"], "from" | "harmless">;

const FROM: [Schemas["RetryFrom"] | "", string][] = [
  ["", "Where it stopped"], ["last_failure", "The last failure"], ["first_failure", "The first failure"],
  ["end", "The end, redoing no failure"],
];

/** The choices that a retry of one run and of many have in common. It gives them, and their fields. */
export function useRetryFields(): [RetryOptions, JSX.Element] {
  const [from, setFrom] = useState("");
  const [harmless, setHarmless] = useState("");
  const options = useMemo(() => ({
    from: FROM.find(([value]) => value === from)?.[0] || undefined, harmless: harmless.match(/[^\s,]+/g) ?? undefined,
  }), [from, harmless]);
  const fields = (
    <>
      <SelectField label="Go on from" value={from} onChange={setFrom} choices={FROM} />
      <TextField label="Harmless tasks" value={harmless} onChange={setHarmless}
        hint="Optional. Tasks and child workflows that undo nothing, such as an alert, with commas between them." />
    </>
  );
  return [options, fields];
}
