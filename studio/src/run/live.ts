import { hasEnded } from "@satay/client";
import { useEffect } from "preact/hooks";
import { readTree, satay, type Run, type Tree } from "../lib/api";
import { isRefusal, useResource, useVisible, type Resource } from "../lib/resource";
import { QUEUED_POLL_MS } from "./QueuedFor";

const RECONNECT_MS = 2000;

async function watch(id: string, after: number, changed: () => void, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    try {
      for await (const event of satay().follow(id, { after, signal })) {
        after = event.seq;
        changed();
      }
      return changed();
    } catch (error) {
      if (signal.aborted) return;
      // Loading the run again puts the reason on the page.
      changed();
      if (isRefusal(error)) return;
    }
    await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
  }
}

/** Loads a run and its tree, and again whenever its journal grows. */
export function useLiveRun(id: string): Resource<{ run: Run; tree: Tree }> {
  const resource = useResource(async (signal) => {
    const [run, tree] = await Promise.all([satay().get(id, { signal }), readTree(id, signal)]);
    return { run, tree };
  }, [id]);
  const { data, reload } = resource;
  const live = data !== undefined && !(hasEnded(data.run) && hasEnded(data.tree));
  // A browser has only six connections to a service, so a tab that is not shown gives up its stream.
  const visible = useVisible();
  useEffect(() => {
    if (!live || !visible) return undefined;
    const stop = new AbortController();
    void watch(id, data.tree.nodes.at(-1)?.seq ?? 0, reload, stop.signal);
    return () => stop.abort();
  }, [id, live, visible]);
  // A run's place in a queue changes with no event in its journal. So does a child's status, and the run's with it.
  const polled = data !== undefined &&
    (data.run.status === "queued" || data.tree.nodes.some(({ child_run: child }) => child && !hasEnded(child)));
  useEffect(() => {
    if (!polled || !visible) return undefined;
    const timer = setInterval(reload, QUEUED_POLL_MS);
    return () => clearInterval(timer);
  }, [id, polled, visible]);
  return resource;
}
