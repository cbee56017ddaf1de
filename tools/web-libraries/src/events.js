import { defineEventAttribute, Event, EventTarget, setErrorHandler, setWarningHandler } from "event-target-shim";

// As in Node, a listener's error does not reach the code that sent the event, and is uncaught.
setErrorHandler((error) => void Promise.reject(error));
setWarningHandler(() => {});

const INTERNAL = Symbol();

const exception = (/** @type {string} */ message, /** @type {string} */ name) =>
  new (platform.part("exception").DOMException)(message, name);

/** @type {(signal: AbortSignal, reason?: unknown) => void} */
let abort;

export class AbortSignal extends EventTarget {
  #aborted = false;
  #reason;
  /** @type {AbortSignal[] | undefined} Of a signal that any() made: the plain signals that it follows. */
  #sources;
  /** @type {Set<AbortSignal>} */
  #followers = new Set();

  /** @param {symbol} key */
  constructor(key) {
    if (key !== INTERNAL) throw new TypeError("Illegal constructor");
    super();
  }

  static {
    abort = (signal, reason = exception("This operation was aborted", "AbortError")) => {
      // Every one of them is marked before the first listener runs.
      const signals = [signal, ...signal.#followers].filter((each) => !each.#aborted);
      for (const each of signals) [each.#aborted, each.#reason] = [true, reason];
      for (const each of signals) each.dispatchEvent(new Event("abort"));
    };
  }

  get aborted() {
    return this.#aborted;
  }

  get reason() {
    return this.#reason;
  }

  throwIfAborted() {
    if (this.#aborted) throw this.#reason;
  }

  /** @param {unknown} [reason] */
  static abort(reason) {
    const signal = new AbortSignal(INTERNAL);
    abort(signal, reason);
    return signal;
  }

  /** @param {number} delay */
  static timeout(delay) {
    if (typeof delay !== "number") throw new TypeError("the delay must be a number of milliseconds");
    if (!Number.isInteger(delay) || delay < 0) throw new RangeError("the delay must be a whole number, 0 or more");
    const signal = new AbortSignal(INTERNAL);
    const reason = exception("The operation was aborted due to timeout", "TimeoutError"); // Its stack has the caller.
    // It cannot be cleared, so a run that finishes in time leaves it behind.
    platform.host.mayDrop(platform.setTimeout(() => abort(signal, reason), delay));
    return signal;
  }

  /** @param {Iterable<AbortSignal>} signals */
  static any(signals) {
    const all = [...signals];
    const [first] = all.filter((each) => each.#aborted);
    if (first) return AbortSignal.abort(first.#reason);
    const signal = new AbortSignal(INTERNAL);
    signal.#sources = all.flatMap((each) => each.#sources ?? [each]);
    for (const source of signal.#sources) source.#followers.add(signal);
    return signal;
  }
}
defineEventAttribute(AbortSignal.prototype, "abort");

export class AbortController {
  #signal = new AbortSignal(INTERNAL);

  get signal() {
    return this.#signal;
  }

  /** @param {unknown} [reason] */
  abort(reason) {
    abort(this.#signal, reason);
  }
}

for (const [name, type] of Object.entries({ AbortController, AbortSignal, Event, EventTarget })) {
  Object.defineProperty(type.prototype, Symbol.toStringTag, { value: name, configurable: true });
}

export { Event, EventTarget };
