import { ApiError } from "@satay/client";
import { useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";

export interface Resource<T> {
  /** The latest answer. It stays when a later load fails. */
  data: T | undefined;
  error: Error | undefined;
  reload: () => void;
}

const LEAST_PAUSE_MS = 200;
/** A load is followed by a pause of this many times its length, so a huge live run cannot hog the service. */
const PAUSE_FACTOR = 3;
const AFTER_FAILURE_MS = 3000;

export const asError = (cause: unknown): Error => (cause instanceof Error ? cause : new Error(String(cause)));

/** Whether the service refused the request, so that sending it again would be of no use. */
export const isRefusal = (error: unknown): boolean =>
  error instanceof ApiError && error.status >= 400 && error.status < 500;

/** Loads one at a time, and folds the requests that come meanwhile into one more load. */
class Loader<T> {
  data: T | undefined;
  error: Error | undefined;
  private readonly stopped = new AbortController();
  private busy = false;
  private wanted = false;
  private nextTry: number | undefined;

  constructor(private readonly load: (signal: AbortSignal) => Promise<T>, private readonly changed: () => void) {}

  readonly reload = (): void => {
    this.wanted = true;
    if (!this.busy) void this.work();
  };

  stop(): void {
    this.stopped.abort();
  }

  private async work(): Promise<void> {
    const { signal } = this.stopped;
    this.busy = true;
    while (this.wanted && !signal.aborted) {
      this.wanted = false;
      // Otherwise each poll that fails would begin its own endless series of tries.
      clearTimeout(this.nextTry);
      const began = performance.now();
      try {
        this.data = await this.load(signal);
        this.error = undefined;
      } catch (cause) {
        this.error = asError(cause);
        if (!isRefusal(cause)) this.nextTry = setTimeout(this.reload, AFTER_FAILURE_MS);
      }
      this.changed();
      const took = this.error ? 0 : performance.now() - began;
      await new Promise((resolve) => setTimeout(resolve, Math.max(LEAST_PAUSE_MS, PAUSE_FACTOR * took)));
    }
    this.busy = false;
  }
}

export function useVisible(): boolean {
  const [visible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const update = (): void => setVisible(!document.hidden);
    document.addEventListener("visibilitychange", update);
    return () => document.removeEventListener("visibilitychange", update);
  }, []);
  return visible;
}

interface Freshness {
  /** Loads again this often while the tab is shown. */
  everyMs?: number | undefined;
  /** Loads again whenever this changes, and shows the old data meanwhile. */
  revision?: unknown;
}

/** Loads something from the service. It starts afresh whenever `keys` change, which must cover what `load` uses. */
export function useResource<T>(
  load: (signal: AbortSignal) => Promise<T>, keys: unknown[], { everyMs, revision }: Freshness = {},
): Resource<T> {
  const [, redraw] = useState({});
  const loader = useMemo(() => new Loader(load, () => redraw({})), keys);
  useEffect(() => () => loader.stop(), [loader]);
  useLayoutEffect(loader.reload, [loader, revision]);
  useEffect(() => {
    if (everyMs === undefined) return undefined;
    const poll = (): void => {
      if (!document.hidden) loader.reload();
    };
    const timer = setInterval(poll, everyMs);
    document.addEventListener("visibilitychange", poll);
    return () => {
      clearInterval(timer);
      document.removeEventListener("visibilitychange", poll);
    };
  }, [loader, everyMs]);
  return { data: loader.data, error: loader.error, reload: loader.reload };
}
