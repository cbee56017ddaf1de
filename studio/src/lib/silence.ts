import { dataOf } from "@satay/client";
import { createContext } from "preact";
import { useEffect, useState } from "preact/hooks";
import { satay } from "./api";
import { isRefusal, useVisible } from "./resource";

// A frozen service keeps its connections open, so a page that waits for news cannot tell it from one that has none.
// Nor does a slow request prove anything, since some are large. So Studio keeps asking a question that costs nothing.

const PAUSE_MS = 3000;
const PATIENCE_MS = 4000;

/** When the first question went out that the service has not answered, if it has stopped answering. */
export const SilentSince = createContext<Date | undefined>(undefined);

async function watch(report: (since: Date | undefined) => void, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    const asked = new Date();
    const warn = (): void => {
      if (!signal.aborted) report(asked);
    };
    const late = setTimeout(warn, PATIENCE_MS);
    const answers = await dataOf(satay().api.GET("/v1/clock", { signal })).then(() => true, isRefusal);
    clearTimeout(late);
    if (answers) report(undefined);
    else warn();
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  }
}

/** Watches the service while the tab is shown, and gives the value for `SilentSince`. */
export function useSilentSince(signedIn: boolean): Date | undefined {
  const [since, setSince] = useState<Date>();
  const visible = useVisible();
  useEffect(() => {
    if (!signedIn || !visible) return undefined;
    const stop = new AbortController();
    void watch((time) => setSince((earlier) => time && (earlier ?? time)), stop.signal);
    return () => stop.abort();
  }, [signedIn, visible]);
  return signedIn ? since : undefined;
}
