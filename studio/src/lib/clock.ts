import { useEffect, useState } from "preact/hooks";

// Countdowns go by the service's time: the browser's may be off, and a manual clock stands still.

let offset = 0;
let frozen: number | undefined;

export function setClock({ now, mode }: { now: string; mode: string }): void {
  offset = Date.parse(now) - Date.now();
  frozen = mode === "manual" ? Date.parse(now) : undefined;
}

export const now = (): number => frozen ?? Date.now() + offset;

/** The service's time. The component is drawn again every `everyMs`, if that is given. */
export function useNow(everyMs: number | undefined): number {
  const [, redraw] = useState(0);
  useEffect(() => {
    if (everyMs === undefined) return undefined;
    const timer = setInterval(() => redraw(now()), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return now();
}
