import type { JSX } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import { useSome } from "../ui/parts";

const FIRST_LINES = 1000;
const LONGEST_COLOURED = 500;
const SOURCE_MAP = "//# sourceMappingURL=data:";
const KEYWORDS = "async await break case catch class const continue default else export finally for function if in " +
  "let new of return switch throw try typeof while";

/** Colours a line by itself, which is right for all but comments and templates of several lines. */
const TOKEN = new RegExp([
  String.raw`(?<comment>//.*|/\*.*?(?:\*/|$)|^\s*\*[ /].*)`,
  String.raw`(?<string>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\x60(?:\\.|[^\x60\\])*\x60)`,
  String.raw`(?<word>(?<![.\w$])(?:${KEYWORDS.replaceAll(" ", "|")})\b)`,
  String.raw`(?<number>\b(?:\d[\w.]*|true|false|null|undefined)\b)`,
  String.raw`[\w$]+|\s+|[^]`,
].join("|"), "gu");

function coloured(line: string): (JSX.Element | string)[] {
  if (line.startsWith(SOURCE_MAP)) return [<span class="json-comment">{SOURCE_MAP}…</span>];
  if (line.length > LONGEST_COLOURED) return [line];
  return [...line.matchAll(TOKEN)].map(({ 0: text, groups = {} }) => {
    const kind = Object.keys(groups).find((name) => groups[name] !== undefined);
    return kind ? <span class={`json-${kind}`}>{text}</span> : text;
  });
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
