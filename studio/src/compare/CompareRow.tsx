import type { Schemas } from "@satay/client";
import type { JSX } from "preact";
import { duration, plural } from "../lib/format";
import { useResource } from "../lib/resource";
import { MASK, textOf } from "../lib/values";
import { Loaded } from "../ui/Notice";
import { Disclosure, ErrorText, Fact } from "../ui/parts";
import { Status } from "../ui/Status";
import { Section, Value } from "../ui/Value";
import { readRow, type ListedRow, type Row } from "./rows";

export const VERDICTS: Record<Row["verdict"], [tone: string, words: string]> = {
  changed: ["warn", "changed"],
  only_a: ["wait", "only in A"],
  only_b: ["busy", "only in B"],
  same: ["quiet", "same"],
  reused: ["quiet", "reused"],
};

export const differs = ({ verdict }: ListedRow): boolean => verdict !== "same" && verdict !== "reused";

type RowSide = NonNullable<Row["a"]>;

/** The usage entries of all a call's attempts, as one list. */
const usageOf = ({ attempts }: RowSide): string =>
  `[${attempts.flatMap((attempt) => (attempt.usage.length > 0 ? textOf(attempt, "usage").slice(1, -1) : [])).join()}]`;

/** The key and the length of a wait, sleep or send. Where the other side differs, they are marked. */
function Terms({ kind, side, other }: { kind: Row["kind"]; side: RowSide; other: RowSide | null }): JSX.Element | null {
  const length = ({ seconds }: RowSide): string | undefined =>
    (seconds === undefined ? undefined : `${duration(seconds * 1000)}${seconds < 60 ? "" : ` (${seconds}s)`}`);
  const term = (name: string, text: string | undefined, theirs: string | undefined): JSX.Element | false =>
    text !== undefined && <Fact name={name}>{other && text !== theirs ? <mark>{text}</mark> : text}</Fact>;
  if (side.key === undefined && side.seconds === undefined && other?.key === undefined) return null;
  return (
    <dl class="facts">
      {term("Key", side.key ?? (other?.key && "none"), other?.key)}
      {term(kind === "timer" ? "Sleep" : "Timeout", length(side), other ? length(other) : undefined)}
    </dl>
  );
}

type Thrown = Pick<Schemas["ErrorDetail"], "type" | "message" | "cause" | "data">;

/** An error with its data and its causes, since any of them may be what differs. */
export function Failure({ error, other, title = "Error" }: {
  error: Thrown; other: Thrown | null | undefined; title?: string;
}): JSX.Element {
  return (
    <>
      <Section title={title}><ErrorText error={error} /></Section>
      {error.data && (
        <Value title="Its data" json={textOf(error, "data")} against={other ? textOf(other, "data") : undefined} />
      )}
      {error.cause && <Failure title="Caused by" error={error.cause} other={other?.cause} />}
    </>
  );
}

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
      {side && <Terms kind={row.kind} side={side} other={other} />}
      {(row.kind === "call" || row.kind === "child" || row.kind === "send") && value("Input", "input")}
      {row.kind !== "timer" && side?.status === "completed" && value("Output", "output")}
      {side?.error && <Failure error={side.error} other={other?.error} />}
      {side && usageOf(side) !== "[]" && (
        <Value title="Usage" json={usageOf(side)} against={other ? usageOf(other) : undefined} />
      )}
    </div>
  );
}

/** Whether all that can be seen of a changed row is alike, so that the change must be under a mask. */
function changeIsHidden({ verdict, a, b }: Row): boolean {
  if (verdict !== "changed" || !a || !b) return false;
  const seen = (side: typeof a): string =>
    [side.status, side.key, side.seconds, textOf(side, "input"), textOf(side, "output"), textOf(side, "error")].join();
  return seen(a) === seen(b) && seen(a).includes(MASK);
}

function Sides({ row }: { row: Row }): JSX.Element {
  return (
    <>
      <div class="sides"><Side row={row} which="a" /><Side row={row} which="b" /></div>
      {changeIsHidden(row) && <p class="card-foot">The difference is in a redacted value.</p>}
    </>
  );
}

function SidesToRead({ row }: { row: ListedRow }): JSX.Element {
  const whole = useResource((signal) => readRow(row, signal), [row.identity], { revision: row.page.cursor });
  return <Loaded resource={whole} what="the step">{(read) => <Sides row={read} />}</Loaded>;
}

export function CompareRow({ row, open }: { row: ListedRow; open: boolean }): JSX.Element {
  const [tone, words] = VERDICTS[row.verdict];
  const summary = <><span class="mono">{row.identity}</span><span class={`tag ${tone}`}>{words}</span></>;
  return (
    <li>
      <Disclosure summary={summary} open={open}>
        {() => (row.whole ? <Sides row={row.whole} /> : <SidesToRead row={row} />)}
      </Disclosure>
    </li>
  );
}
