// JSON that loses nothing. The built-in functions round large integers, and Node 20 has no JSON.rawJSON.

import { printParseErrorCode, visit } from "jsonc-parser";

/** The text of each object and array that parseJson made. */
const containerTexts = new WeakMap<object, string>();
/** The text of those members, such as `135.0`, that would be written differently from their value. */
const literalTexts = new WeakMap<object, Map<string, string>>();

/** JSON text that is sent as it stands, with its number text and member order. */
export class RawJson {
  /** @throws SyntaxError unless `text` is one JSON value. */
  constructor(readonly text: string) {
    JSON.parse(text);
  }
}

/** Like `JSON.parse`, but an integer that a number cannot hold safely is a `BigInt`. See also `jsonText`. */
export function parseJson(text: string): unknown {
  const top: unknown[] = [];
  const enclosing: { holder: object; start: number }[] = [];
  let holder: object = top;
  let name = "";

  const add = (value: unknown): string => {
    if (Array.isArray(holder)) return String(holder.push(value) - 1);
    // Assigning to a member named __proto__ would set the prototype.
    Object.defineProperty(holder, name, { value, enumerable: true, writable: true, configurable: true });
    literalTexts.get(holder)?.delete(name);
    return name;
  };
  const begin = (container: object, start: number): void => {
    add(container);
    enclosing.push({ holder, start });
    holder = container;
  };
  const end = (offset: number): void => {
    const outer = enclosing.pop();
    if (outer === undefined) return;
    containerTexts.set(holder, text.slice(outer.start, offset + 1));
    holder = outer.holder;
  };

  visit(
    text,
    {
      onObjectBegin: (offset) => begin({}, offset),
      onArrayBegin: (offset) => begin([], offset),
      onObjectEnd: end,
      onArrayEnd: end,
      onObjectProperty: (property) => void (name = property),
      onLiteralValue: (parsed: unknown, offset, length) => {
        const literal = text.slice(offset, offset + length);
        const isLarge = typeof parsed === "number" && !Number.isSafeInteger(parsed) && /^-?\d+$/.test(literal);
        const member = add(isLarge ? BigInt(literal) : parsed);
        if (typeof parsed === "string" ? literal.includes("\\") : !isLarge && literal !== String(parsed)) {
          literalTexts.set(holder, (literalTexts.get(holder) ?? new Map<string, string>()).set(member, literal));
        }
      },
      onError: (code, offset) => {
        throw new SyntaxError(`not JSON: ${printParseErrorCode(code)} at position ${offset}`);
      },
    },
    { disallowComments: true },
  );
  return top[0];
}

/**
 * Gives the JSON text of `holder[member]` exactly as it was received, with its number text and member order:
 * `jsonText(run, "result")`. `holder` is any object or array in an answer, and not a copy of one.
 * A member that is absent gives undefined.
 */
export function jsonText<Holder extends object>(holder: Holder, member: keyof Holder): string | undefined {
  const value: unknown = Object.hasOwn(holder, member) ? holder[member] : undefined;
  if (value === undefined) return undefined;
  const isContainer = typeof value === "object" && value !== null;
  const received = isContainer ? containerTexts.get(value) : literalTexts.get(holder)?.get(String(member));
  return received ?? stringifyJson(value);
}

/**
 * Like `JSON.stringify`, but it writes a `BigInt` as its digits and a `RawJson` as its text.
 * @throws TypeError for NaN and the infinities, which would silently become null.
 */
export function stringifyJson(value: unknown): string {
  // Random, so that no string in the value is mistaken for it.
  const marker = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const exact: string[] = [];
  const text = JSON.stringify(value ?? null, function (this: Record<string, unknown>, name, converted: unknown) {
    // Programs often give BigInt a toJSON that makes it a string, so look at the member before that.
    const member = typeof this[name] === "bigint" ? this[name] : converted;
    if (typeof member === "number" && !Number.isFinite(member)) {
      throw new TypeError(`${member} is not JSON; send null or a string in its place`);
    }
    if (typeof member !== "bigint" && !(member instanceof RawJson)) return member;
    exact.push(member instanceof RawJson ? member.text : member.toString());
    return marker;
  });
  if (exact.length === 0) return text;
  let next = 0;
  return text.replaceAll(`"${marker}"`, () => exact[next++] ?? "");
}
