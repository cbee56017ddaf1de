import type { Schemas } from "@satay/client";
import type { JSX } from "preact";
import { plural } from "../lib/format";
import { MASK, textOf } from "../lib/values";
import { Disclosure, ErrorText } from "../ui/parts";
import { Status } from "../ui/Status";
import { Section, Value } from "../ui/Value";

type Row = Schemas["ComparisonRow"];

export const VERDICTS: Record<Row["verdict"], [tone: string, words: string]> = {
  changed: ["warn", "changed"],
  only_a: ["wait", "only in A"],
  only_b: ["busy", "only in B"],
  same: ["quiet", "same"],
  reused: ["quiet", "reused"],
};

export const differs = ({ verdict }: Row): boolean => verdict !== "same" && verdict !== "reused";

function Side({ row, which }: { row: Row; which: "a" | "b" }): JSX.Element {
  const [side, other] = which === "a" ? [row.a, row.b] : [row.b, row.a];
  const value = (title: string, member: "input" | "output"): JSX.Element | null =>
    side && <Value title={title} json={textOf(side, member)} against={other ? textOf(other, member) : undefined} />;
  return (
    <div class={`side side-${which}`}>
      <div class="side-head">
        <span class="letter">{which.toUpperCase()}</span>
        {side ? <Status status={side.status} /> : <span class="muted">This run has no such step.</span>}
        {side && side.attempts.length > 0 && <span class="muted">{plural(side.attempts.length, "attempt")}</span>}
      </div>
      {(row.kind === "call" || row.kind === "child") && value("Input", "input")}
      {row.kind !== "timer" && side?.status === "completed" && value("Output", "output")}
      {side?.error && <Section title="Error"><ErrorText error={side.error} /></Section>}
    </div>
  );
}

/** Whether all that can be seen of a changed row is alike, so that the change must be under a mask. */
function changeIsHidden({ verdict, a, b }: Row): boolean {
  if (verdict !== "changed" || !a || !b) return false;
  const seen = (side: typeof a): string =>
    [side.status, textOf(side, "input"), textOf(side, "output"), textOf(side, "error")].join();
  return seen(a) === seen(b) && seen(a).includes(MASK);
}

export function CompareRow({ row, open }: { row: Row; open: boolean }): JSX.Element {
  const [tone, words] = VERDICTS[row.verdict];
  const summary = <><span class="mono clip">{row.identity}</span><span class={`tag ${tone}`}>{words}</span></>;
  return (
    <li>
      <Disclosure summary={summary} open={open}>
        {() => (
          <>
            <div class="sides"><Side row={row} which="a" /><Side row={row} which="b" /></div>
            {changeIsHidden(row) && <p class="card-foot">The difference is in a redacted value.</p>}
          </>
        )}
      </Disclosure>
    </li>
  );
}
