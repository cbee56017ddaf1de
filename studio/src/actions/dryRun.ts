import { useEffect, useState } from "preact/hooks";
import { asError, useResource, type Resource } from "../lib/resource";
import { isInDoubt } from "../ui/Outcome";

const TYPING_PAUSE_MS = 300;

/** What an action would do, or why it would be refused. */
export type Verdict<T> = { plan: T; refusal?: undefined } | { plan?: undefined; refusal: Error };

/**
 * Asks what a form would do, whenever its `keys` change and typing has paused. Meanwhile there is no data, so a form
 * that waits for that never acts on the verdict of other choices.
 */
export function useDryRun<T>(ask: (signal: AbortSignal) => Promise<T>, keys: unknown[]): Resource<Verdict<T>> {
  const [settled, settle] = useState(keys);
  const typing = keys.some((key, i) => key !== settled[i]);
  useEffect(() => {
    const timer = setTimeout(settle, TYPING_PAUSE_MS, keys);
    return () => clearTimeout(timer);
  }, keys);
  return useResource<Verdict<T>>(async (signal) => {
    if (typing) return new Promise<never>(() => {});
    try {
      return { plan: await ask(signal) };
    } catch (error) {
      if (isInDoubt(error)) throw error;
      return { refusal: asError(error) };
    }
  }, [...keys, typing]);
}
