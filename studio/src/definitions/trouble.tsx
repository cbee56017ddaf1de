import type { ComponentChildren, JSX } from "preact";
import { listWorkflows } from "../lib/api";
import { useResource } from "../lib/resource";
import { href } from "../lib/route";
import { Icon } from "../ui/Icon";

/** Workflows come with their sources, so they are asked for less often than other definitions. */
export const WORKFLOWS_POLL_MS = 15_000;

export function Trouble({ children }: { children: ComponentChildren }): JSX.Element {
  return <span class="status bad trouble"><Icon name="warning" />{children}</span>;
}

/** The workflows that some crons or hooks start and that have been deleted. It is undefined until that is known. */
export function useDeletedWorkflows(starters: { workflow: string }[] | undefined): string[] | undefined {
  const names = [...new Set(starters?.map(({ workflow }) => workflow))];
  return useResource(async (signal) => {
    if (names.length === 0) return undefined;
    const present = new Set((await listWorkflows(signal)).map(({ name }) => name));
    return names.filter((name) => !present.has(name));
  }, [names.join()], { everyMs: WORKFLOWS_POLL_MS }).data;
}

export function WorkflowLink({ name, deleted }: { name: string; deleted: string[] | undefined }): JSX.Element {
  if (deleted?.includes(name)) return <span>{name} <span class="tag bad">deleted</span></span>;
  return <a href={href(["workflows", name])}>{name}</a>;
}
