// Never run. It must compile against the installed package, and each marked line must not.

import { dataOf, Satay, type Run } from "@satay/client";
import type { Context, Workflow, WorkflowError } from "@satay/client/workflow";

export async function useClient(satay: Satay): Promise<[Run, string]> {
  // @ts-expect-error A misspelt field.
  await satay.start({ workflow: "quote", inptu: 1 });
  // @ts-expect-error A dry run has its own method.
  await satay.retry("a", { dry_run: true });
  (await satay.planRetry("a", { from: "end" })).would_send?.map((call): boolean => call.same_key);
  await satay.start({ workflow: "quote", lane: 7, delay: 60, event: { event_type: "paid" } });
  // @ts-expect-error No such route.
  await satay.api.GET("/v1/task");
  const task = await dataOf(satay.api.GET("/v1/tasks/{name}", { params: { path: { name: "pay" } } }));
  return [await satay.start({ workflow: "quote", input: 1n }), task.url];
}

interface Tasks {
  price(sku: string): number;
  ping(): string;
}

interface Workflows {
  ship(order: { id: string }): boolean;
}

export async function typed(skus: string[], ctx: Context<Tasks, Workflows>): Promise<unknown> {
  const { tasks, workflows, map, waitForEvent } = ctx;
  const prices: number[] = await map(tasks.price, skus, { key: (sku) => sku });
  const shipped: boolean[] = await map(workflows.ship, [{ id: "a" }], { key: (order) => order.id });
  const runId: string = await workflows.ship({ id: "a" }, { detach: true });
  const answer: string = await waitForEvent<string>("answer");
  // @ts-expect-error With a timeout, it may be null.
  const late: string = await waitForEvent<string>("answer", { timeout: 1 });
  // @ts-expect-error With collect, a slot may hold an error.
  const collected: number[] = await map(tasks.price, skus, { key: (sku) => sku, collect: true });
  await workflows.ship({ id: "a" }, { lane: 7, priority: 1, start_at: new Date(), deadline: 60 });
  await tasks.price("a", { lane: "acme" });
  // @ts-expect-error A call has its run's priority.
  await tasks.price("a", { priority: 1 });
  // @ts-expect-error A time is a Date.
  await workflows.ship({ id: "a" }, { start_at: "2026-01-01" });
  // @ts-expect-error A map needs a key.
  await map(tasks.price, skus, {});
  // @ts-expect-error No such task.
  await tasks.prise("a");
  // @ts-expect-error The wrong input.
  await tasks.price(1);
  // @ts-expect-error A second argument is options.
  await tasks.price("a", "b");
  return [prices, shipped, runId, answer, late, collected, await tasks.ping()];
}

export const untyped: Workflow = async (input, { tasks }) => {
  try {
    return await tasks.anything(input, { key: 1, shield: true });
  } catch (thrown) {
    const error = thrown as WorkflowError;
    return error.name === "TaskFailedError" ? error.taskName : error.message;
  }
};

export function skuOf(error: WorkflowError): unknown {
  return error.name === "WorkflowFailedError" ? (error.data?.sku ?? error.cause) : undefined;
}
