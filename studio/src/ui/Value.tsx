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

function Text({ text }: { text: string }): JSX.Element {
  const [whole, setWhole] = useState(false);
  if (text === `"${MASK}"`) return <Redacted />;
  if (whole || text.length < 2 * FIRST_CHARACTERS) return <Masked text={text} />;
  return (
    <>
      <Masked text={text.slice(0, FIRST_CHARACTERS)} />…{" "}
      <button type="button" class="link" onClick={() => setWhole(true)}>
        {count(text.length - FIRST_CHARACTERS)} more characters
      </button>
    </>
  );
}

function ValueLine({ line, marked }: { line: Line; marked: boolean }): JSX.Element {
  const Tag = marked ? "mark" : "div";
  return (
    <Tag class="json-line" style={{ "--depth": Math.min(line.depth, 12) }}>
      {line.name && <><span class="json-name">{line.name}</span>: </>}
      <span class={`json-${line.kind}`}><Text text={line.text} /></span>{line.comma && ","}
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
  const marks = useMemo(
    () => (against === undefined ? lines.map(() => false) : differences(lines, layOut(against, MOST_LINES))),
    [lines, against],
  );
  const [shown, more] = useSome(useMemo(() => around(marks), [marks]), FIRST_LINES, MORE_LINES);
  return (
    <Section title={title} aside={<Copy what={title.toLowerCase()} text={() => pretty(json)} />}>
      <div class="json">
        {shown.map((i) => {
          const line = lines[i];
          return line
            ? <ValueLine line={line} marked={marks[i] ?? false} />
            : <div class="json-gap">{plural(-i, "unchanged line")}</div>;
        })}
        {more}
        {!more && lines.length === MOST_LINES && <div class="json-gap">The value goes on. Copy it to see all.</div>}
      </div>
    </Section>
  );
}
