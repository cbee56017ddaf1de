import type { JSX } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import { sourceTokens } from "../lib/lines";
import { useSome } from "../ui/parts";

const FIRST_LINES = 1000;
const LONGEST_COLOURED = 500;
const SOURCE_MAP = "//# sourceMappingURL=data:";

function coloured(line: string): (JSX.Element | string)[] {
  if (line.startsWith(SOURCE_MAP)) return [<span class="json-comment">{SOURCE_MAP}…</span>];
  if (line.length > LONGEST_COLOURED) return [line];
  return sourceTokens(line).map(({ text, kind }) => (kind ? <span class={`json-${kind}`}>{text}</span> : text));
}

/** A workflow's source, with the numbers that stacks give its lines. */
export function Source({ source, marked }: { source: string; marked: number }): JSX.Element {
  const list = useRef<HTMLOListElement>(null);
  const all = useMemo(() => source.trimEnd().split(/\r\n?|\n/), [source]);
  const [lines, more] = useSome(all, FIRST_LINES + (marked || 0));
  useEffect(() => {
    list.current?.querySelector("[aria-current=true]")?.scrollIntoView({ block: "center" });
  }, [marked]);
  return (
    <>
      <ol class="source" ref={list}>
        {lines.map((line, i) => <li aria-current={i + 1 === marked}><span>{coloured(line)}</span></li>)}
      </ol>
      {more}
    </>
  );
}
