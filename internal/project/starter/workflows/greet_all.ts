import type { Context } from "./satay";

interface Tasks {
  greet(name: string): string;
}

// Each call is a POST to handler.mjs, which is retried until it succeeds and never sent again once it has.
export default async function (names: string[], { tasks }: Context<Tasks>): Promise<string[]> {
  return Promise.all(names.map((name) => tasks.greet(name)));
}
