import type { ComponentChildren, JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { count, plural } from "../lib/format";
import { differences, layOut, MASK, pretty, type Line } from "../lib/values";
import { Copy } from "./Copy";
import { Masked, Redacted, useSome } from "./parts";

const MOST_LINES = 50_000;
const FIRST_LINES = 24;
const MORE_LINES = 500;
const FIRST_CHARACTERS = 600;
const CONTEXT_LINES = 3;
const CONTEXT_CHARACTERS = 80;

/** Where to begin a long text so that its first difference from another is in view. */
function excerptStart(text: string, other: string | undefined): number {
  if (other === undefined || other === text) return 0;
  let same = 0;
  while (text[same] === other[same]) same++;
  return same < FIRST_CHARACTERS - CONTEXT_CHARACTERS ? 0 : same - CONTEXT_CHARACTERS;
}

function Text({ text, other }: { text: string; other: string | undefined }): JSX.Element {
  const [whole, setWhole] = useState(false);
  const from = useMemo(() => excerptStart(text, other), [text, other]);
  if (text === `"${MASK}"`) return <Redacted />;
  if (whole || text.length < 2 * FIRST_CHARACTERS) return <Masked text={text} />;
  const excerpt = text.slice(from, from + FIRST_CHARACTERS);
  const rest = text.length - from - excerpt.length;
  const showAll = (words: string): JSX.Element => (
    <button type="button" class="link" onClick={() => setWhole(true)}>{words}</button>
  );
  return (
    <>
      {from > 0 && <>{showAll(`${count(from)} equal characters`)} …</>}
      <Masked text={excerpt} />
      {rest > 0 && <>… {showAll(`${count(rest)} more characters`)}</>}
    </>
  );
}

function ValueLine({ line, marked, other }: { line: Line; marked: boolean; other: string | undefined }): JSX.Element {
  const Tag = marked ? "mark" : "div";
  return (
    <Tag class="json-line" style={{ "--depth": Math.min(line.depth, 12) }}>
      {line.name && <><span class="json-name">{line.name}</span>: </>}
      <span class={`json-${line.kind}`}><Text text={line.text} other={other} /></span>{line.comma && ","}
    </Tag>
  );
}

/** The indexes of the lines to draw. A negative number stands for that many lines that are far from any mark. */
function around(marks: boolean[]): number[] {
  if (marks.length <= FIRST_LINES || !marks.includes(true)) return marks.map((_, i) => i);
  const shown: number[] = [];
  marks.forEach((_, i) => {
    const last = shown.at(-1) ?? 0;
    if (marks.slice(Math.max(0, i - CONTEXT_LINES), i + CONTEXT_LINES + 1).includes(true)) shown.push(i);
    else if (last < 0) shown[shown.length - 1] = last - 1;
    else shown.push(-1);
  });
  return shown;
}

interface Props {
  title: string;
  json: string;
  /** Another value. The lines that differ from it are marked. */
  against?: string | undefined;
}

export function Section({ title, aside, children }: {
  title: string; aside?: ComponentChildren; children: ComponentChildren;
}): JSX.Element {
  return <div class="section"><div class="section-head"><h3>{title}</h3>{aside}</div>{children}</div>;
}

export function Value({ title, json, against }: Props): JSX.Element {
  const lines = useMemo(() => layOut(json, MOST_LINES), [json]);
  const others = useMemo(() => (against === undefined ? undefined : layOut(against, MOST_LINES)), [against]);
  const marks = useMemo(() => (others ? differences(lines, others) : lines.map(() => false)), [lines, others]);
  const otherTexts = useMemo(() => new Map(others?.map(({ path, text }) => [path, text])), [others]);
  const [shown, more] = useSome(useMemo(() => around(marks), [marks]), FIRST_LINES, MORE_LINES);
  return (
    <Section title={title} aside={<Copy what={title.toLowerCase()} text={() => pretty(json)} />}>
      <div class="json">
        {shown.map((i) => {
          const line = lines[i];
          return line
            ? <ValueLine line={line} marked={marks[i] ?? false} other={otherTexts.get(line.path)} />
            : <div class="json-gap">{plural(-i, "unchanged line")}</div>;
        })}
        {more}
        {(!more || others) && lines.length === MOST_LINES && (
          <div class="json-gap">The value goes on{others && ", and the rest is not compared"}. Copy it to see all.</div>
        )}
      </div>
    </Section>
  );
}
