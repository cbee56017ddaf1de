import { structuredPatch } from "diff";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { useSome } from "../ui/parts";

/** Finding the shortest difference takes time by the square of its size. */
const MOST_CHANGED_LINES = 2000;

/** A bundle's source map is one huge line, which differs whenever any other does. */
const codeOf = (source: string): string => `${source.replace(/^\/\/# sourceMappingURL=data:.*/m, "").trimEnd()}\n`;

function diffLines(from: string, to: string): string[] {
  const patch = structuredPatch("", "", codeOf(from), codeOf(to), "", "", {
    context: 3, maxEditLength: MOST_CHANGED_LINES,
  });
  if (!patch) return ["Too many lines differ to show them. The workflow's page has both versions."];
  if (patch.hunks.length === 0) return ["No line of code differs."];
  return patch.hunks.flatMap(({ newStart, lines }) => [`Line ${newStart}`, ...lines]);
}

function Line({ text }: { text: string }): JSX.Element {
  if (text.startsWith("+")) return <ins>{text}</ins>;
  if (text.startsWith("-")) return <del>{text}</del>;
  return <span class={text.startsWith(" ") ? undefined : "muted"}>{text}</span>;
}

/** The lines in which two sources differ, with a few around them. */
export function CodeDiff({ from, to }: { from: string; to: string }): JSX.Element {
  const [lines, more] = useSome(useMemo(() => diffLines(from, to), [from, to]), 200, 1000);
  return <div class="json code-diff">{lines.map((text) => <Line text={text} />)}{more}</div>;
}
