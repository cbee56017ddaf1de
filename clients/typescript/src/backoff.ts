import { ApiError, ConnectionError } from "./errors.js";

const FIRST_DELAY_MS = 100;
const MAX_DELAY_MS = 5000;
const TRANSIENT_STATUSES = [408, 429, 502, 503, 504];

/** Paces the tries that follow a failure, until the failures have lasted `patience` seconds. */
export class Backoff {
  #failures = 0;
  #deadline = 0;

  constructor(
    private readonly patience: number,
    private readonly signal: AbortSignal | undefined,
  ) {}

  /** Starts anew, after a sign that the service works. */
  reset(): void {
    this.#failures = 0;
  }

  /** Resolves when it is time for the next try. It throws `error` if there should be none. */
  async after(error: unknown): Promise<void> {
    this.signal?.throwIfAborted();
    const isTransient = error instanceof ApiError && TRANSIENT_STATUSES.includes(error.status);
    if (!isTransient && !(error instanceof ConnectionError)) throw error;

    const now = performance.now();
    if (this.#failures === 0) this.#deadline = now + this.patience * 1000;
    const ceiling = Math.min(MAX_DELAY_MS, FIRST_DELAY_MS * 2 ** this.#failures++);
    const asked = error instanceof ApiError ? error.retryAfter * 1000 : 0;
    if (now + asked >= this.#deadline) throw error;
    await sleep(Math.min(Math.max(asked, (ceiling * (1 + Math.random())) / 2), this.#deadline - now), this.signal);
    this.signal?.throwIfAborted();
  }
}

/** Resolves after a time, or as soon as the signal aborts. */
function sleep(milliseconds: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, Math.min(milliseconds, 2 ** 31 - 1));
    signal?.addEventListener("abort", wake);
  });
}
