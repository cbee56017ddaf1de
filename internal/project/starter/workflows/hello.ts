import type { Context } from "./satay";

// A workflow is a function of its input. This one calls no task, so it needs nothing else to be running.
export default async function (name: string | null, { sleep }: Context): Promise<string> {
  await sleep(0.1); // The timer is on disk: it could as well be a month, with restarts in between.
  return `Hello, ${name ?? "world"}!`;
}
