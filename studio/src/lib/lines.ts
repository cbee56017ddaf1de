/** Reads labels that were typed as name:value, one on each line. */
export function typedLabels(text: string): Record<string, string> {
  const labels = new Map<string, string>();
  text.split("\n").forEach((line, i) => {
    if (line.trim() === "") return;
    const [, name, value = ""] = /^\s*([^:\s][^:]*?)\s*:(.*)$/s.exec(line) ?? [];
    if (name === undefined) throw new Error(`Line ${i + 1} of the labels is not written as name:value.`);
    if (labels.has(name)) throw new Error(`The label ${name} is given twice.`);
    labels.set(name, value.trim());
  });
  return Object.fromEntries(labels);
}

const LINE = /^\D*(\d+) {2}(\S+) {2}(\S+) *(.*)$/s;

/** Splits a line of the text timeline. */
export function eventParts(line: string): Record<"seq" | "time" | "type" | "words", string> {
  const [, seq = "", time = "", type = "", words = ""] = LINE.exec(line) ?? [];
  return { seq, time, type, words };
}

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

/** Splits a line of a workflow's source. Plain text has no kind. */
export function sourceTokens(line: string): { text: string; kind: string | undefined }[] {
  return [...line.matchAll(TOKEN)].map(({ 0: text, groups = {} }) => (
    { text, kind: Object.keys(groups).find((name) => groups[name] !== undefined) }
  ));
}
