// The globals that a Satay workflow has beside the language's own.
//
// The name starts with a dot so that no wildcard finds it: a tsconfig.json with DOM or Node types leaves it out.
//
// There is no `fetch`, `process`, `require`, `Buffer`, `crypto.subtle`, `WebAssembly` or `WeakRef`, and `eval`, `new
// Function` and `setInterval` throw. An `AbortSignal` stops your own code, not a call. Do not change built-ins.
//
// `Intl`, `localeCompare` and the `toLocale…` methods default to en-US and UTC. What they cannot honour throws a
// RangeError:
// - `DateTimeFormat` has every IANA zone, but no `formatRange`, generic zone names, rare sets of fields, or calendar or
//   digits other than the locale's own.
// - `Collator` has no `collation` or `usage: "search"`, and no Tibetan, New Tai Lue, Tai Viet or scripts above U+FFFF.
// - `NumberFormat`, `PluralRules`, `ListFormat` and `RelativeTimeFormat` have all options. `Locale` has none.
// - There is no `DisplayNames`, `DurationFormat` or `Segmenter`.
//
// These are the locales. A bare language stands for its first region, and of a list the first is used.
// - ar-001 AE EG MA SA; de-DE AT CH LU; en-US AE AU CA GB HK IE IN KE MY NG NZ PH PK SG ZA; es-ES 419 AR CL CO MX PE
//   US; fr-FR BE CA CH LU; it-IT CH; nl-NL BE; pt-BR PT; sv-SE FI; sw-TZ KE; zh-CN HK SG TW
// - af-ZA bg-BG bn-BD ca-ES cs-CZ da-DK el-GR et-EE fi-FI fil-PH he-IL hi-IN hr-HR hu-HU id-ID ja-JP ko-KR lt-LT lv-LV
//   ms-MY nb-NO pl-PL ro-RO ru-RU sk-SK sl-SI sr-RS ta-IN th-TH tr-TR uk-UA ur-PK vi-VN

declare const self: typeof globalThis;

declare const console: Record<
  | "assert" | "clear" | "count" | "countReset" | "debug" | "dir" | "dirxml" | "error" | "group" | "groupCollapsed"
  | "groupEnd" | "info" | "log" | "profile" | "profileEnd" | "table" | "time" | "timeEnd" | "timeLog" | "timeStamp"
  | "trace" | "warn",
  (...args: unknown[]) => void
>;

/** Both follow from the run's seed, so a replay draws the same. */
declare const crypto: {
  randomUUID(): `${string}-${string}-${string}-${string}-${string}`;
  getRandomValues<Integers extends ArrayBufferView>(array: Integers): Integers;
};

/** The run's clock, which moves only while the workflow waits. */
declare const performance: { readonly timeOrigin: number; now(): number };

/** A durable timer. The delay is in milliseconds. */
declare function setTimeout<Args extends unknown[]>(fn: (...args: Args) => void, delay?: number, ...args: Args): number;
declare function setTimeout(resolve: (value: void) => void, delay?: number): number;
declare function clearTimeout(timer: number | undefined): void;
declare function queueMicrotask(run: () => void): void;

declare function atob(base64: string): string;
declare function btoa(latin1: string): string;
declare function structuredClone<Value>(value: Value, options?: { transfer?: ArrayBuffer[] }): Value;

declare class URL {
  constructor(url: string | URL, base?: string | URL);
  static canParse(url: string | URL, base?: string | URL): boolean;
  static parse(url: string | URL, base?: string | URL): URL | null;
  href: string;
  protocol: string;
  username: string;
  password: string;
  host: string;
  hostname: string;
  port: string;
  pathname: string;
  search: string;
  hash: string;
  readonly origin: string;
  readonly searchParams: URLSearchParams;
  toJSON(): string;
}

declare class URLSearchParams {
  constructor(query?: string | Record<string, string> | Iterable<readonly string[]>);
  readonly size: number;
  get(name: string): string | null;
  getAll(name: string): string[];
  has(name: string, value?: string): boolean;
  set(name: string, value: string): void;
  append(name: string, value: string): void;
  delete(name: string, value?: string): void;
  sort(): void;
  forEach(visit: (value: string, name: string, all: URLSearchParams) => void, thisArg?: unknown): void;
  keys(): IteratorObject<string, undefined>;
  values(): IteratorObject<string, undefined>;
  entries(): IteratorObject<[string, string], undefined>;
  [Symbol.iterator](): IteratorObject<[string, string], undefined>;
}

declare class TextEncoder {
  readonly encoding: "utf-8";
  encode(text?: string): Uint8Array<ArrayBuffer>;
  encodeInto(text: string, bytes: Uint8Array): { read: number; written: number };
}

declare class TextDecoder {
  constructor(label?: string, options?: { fatal?: boolean; ignoreBOM?: boolean });
  readonly encoding: string;
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;
  decode(bytes?: ArrayBuffer | ArrayBufferView, options?: { stream?: boolean }): string;
}

interface ErrorConstructor {
  captureStackTrace(target: object, above?: object): void;
}

declare class DOMException extends Error {
  constructor(message?: string, name?: string);
  readonly code: number;
}

declare class Event {
  constructor(type: string, options?: { bubbles?: boolean; cancelable?: boolean; composed?: boolean });
  readonly type: string;
  readonly target: EventTarget | null;
  readonly currentTarget: EventTarget | null;
  readonly bubbles: boolean;
  readonly cancelable: boolean;
  readonly composed: boolean;
  readonly defaultPrevented: boolean;
  readonly timeStamp: number;
  preventDefault(): void;
  stopPropagation(): void;
  stopImmediatePropagation(): void;
}

type EventListenerOrEventListenerObject = ((event: Event) => void) | { handleEvent(event: Event): void };

declare class EventTarget {
  addEventListener(
    type: string,
    listener: EventListenerOrEventListenerObject | null,
    options?: boolean | { capture?: boolean; once?: boolean; passive?: boolean; signal?: AbortSignal },
  ): void;
  removeEventListener(
    type: string,
    listener: EventListenerOrEventListenerObject | null,
    options?: boolean | { capture?: boolean },
  ): void;
  dispatchEvent(event: Event): boolean;
}

declare class AbortSignal extends EventTarget {
  private constructor();
  static abort(reason?: unknown): AbortSignal;
  static any(signals: Iterable<AbortSignal>): AbortSignal;
  /** Aborts by a durable timer. */
  static timeout(milliseconds: number): AbortSignal;
  readonly aborted: boolean;
  readonly reason: unknown;
  onabort: ((event: Event) => void) | null;
  throwIfAborted(): void;
}

declare class AbortController {
  readonly signal: AbortSignal;
  abort(reason?: unknown): void;
}

interface SymbolConstructor {
  readonly dispose: unique symbol;
  readonly asyncDispose: unique symbol;
}

interface Disposable {
  [Symbol.dispose](): void;
}

interface AsyncDisposable {
  [Symbol.asyncDispose](): PromiseLike<void>;
}
