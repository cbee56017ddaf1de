import { jsonText, RawJson } from "@satay/client";
import { visit } from "jsonc-parser";

// Values are handled as JSON text throughout, which keeps their digits and the order of their members.

export const MASK = "***REDACTED***";

/** One line of a value that is laid out with a member or an element on each. */
export interface Line {
  depth: number;
  /** Where in the value the line is. The line that closes a container has the path of the one that opens it. */
  path: string;
  /** The member's name, as JSON. */
  name: string | undefined;
  kind: "string" | "number" | "word" | "open" | "close";
  text: string;
  comma: boolean;
}

export const textOf = <T extends object>(holder: T, member: keyof T): string => jsonText(holder, member) ?? "null";

/** Lays out the first `most` lines of a JSON text. */
export function layOut(json: string, most = Infinity): Line[] {
  const lines: Line[] = [];
  const enclosing: { path: string; members: number }[] = [];
  const uses = new Map<string, number>();
  let name: string | undefined;
  /** The latest line, which may be one that was not kept. */
  let previous: Line | undefined;
  const write = (line: Line): void => {
    previous = line;
    if (lines.length < most) lines.push(line);
  };
  const add = (kind: Line["kind"], text: string): string => {
    const holder = enclosing.at(-1);
    let path = holder ? `${holder.path}/${name ?? holder.members}` : "";
    if (name !== undefined && lines.length < most) {
      // An object may have one name several times.
      const earlier = uses.get(path) ?? 0;
      uses.set(path, earlier + 1);
      if (earlier > 0) path += earlier;
    }
    if (holder && holder.members++ > 0 && previous) previous.comma = true;
    write({ depth: enclosing.length, path, name, kind, text, comma: false });
    name = undefined;
    return path;
  };
  const open = (text: string) => (): void => void enclosing.push({ path: add("open", text), members: 0 });
  const close = (text: string) => (): void => {
    const closed = enclosing.pop();
    if (!closed || !previous) return;
    if (closed.members === 0) previous.text += text;
    else write({ depth: enclosing.length, path: closed.path, name, kind: "close", text, comma: false });
  };
  visit(json, {
    onObjectBegin: open("{"), onObjectEnd: close("}"), onArrayBegin: open("["), onArrayEnd: close("]"),
    onObjectProperty: (property) => void (name = JSON.stringify(property)),
    onLiteralValue: (value: unknown, offset, length) => {
      if (typeof value === "string") add("string", JSON.stringify(value));
      else add(typeof value === "number" ? "number" : "word", json.slice(offset, offset + length));
    },
  });
  return lines;
}

export function pretty(json: string): string {
  const write = ({ depth, name, text, comma }: Line): string =>
    `${"  ".repeat(depth)}${name ? `${name}: ` : ""}${text}${comma ? "," : ""}`;
  return layOut(json).map(write).join("\n");
}

/** Tells, for each of `lines`, whether the other value has something else in its place, or nothing. */
export function differences(lines: Line[], others: Line[]): boolean[] {
  const gist = ({ kind, text }: Line): string => {
    if (kind === "open" || kind === "close") return /[{}]/.test(text) ? "{" : "[";
    return text;
  };
  const theirs = new Map(others.map((line) => [line.path, gist(line)]));
  return lines.map((line) => theirs.get(line.path) !== gist(line));
}

/** Reads what was typed into the field `what`. Nothing at all is null. */
export function typedJson(what: string, text: string): RawJson {
  try {
    return new RawJson(text.trim() || "null");
  } catch (cause) {
    const hint = /[“”‘’]/.test(text) ? "Use straight quotes, not curly ones." : "Text needs double quotes around it.";
    throw new Error(`The ${what} is not JSON: ${(cause as Error).message}. ${hint}`, { cause });
  }
}
