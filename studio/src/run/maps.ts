import { dataOf, type Schemas } from "@satay/client";
import { useMemo } from "preact/hooks";
import { satay, type Tree, type TreeNode } from "../lib/api";
import { useResource } from "../lib/resource";

export type MapItem = Schemas["MapItem"];
/** A map's items. Those that a cancel has rejected are not among its failures. */
export type Tally = Schemas["MapTally"] & { cancelled: number };

/** How the items of a run's maps stand. Their calls cannot tell that, so it is unknown until the service says. */
export interface Items {
  tallies: Map<number, Tally>;
  failed: Set<string | null>;
  /** Why they could not be counted. */
  trouble: string | undefined;
}

const DIVERGED = "The run's code does not replay its journal.";

/** The key of a map item, without the map's ordinal that the journal puts before it. */
export const itemKey = (item: string): string => item.replace(/^\d+:/, "");

/** Gives the map of each node. What an item starts after its first await names only the item. */
export function mapFinder(nodes: TreeNode[]): (node: TreeNode) => number | null {
  const known = new Map(nodes.filter(({ map }) => map !== null).map(({ item, map }) => [item, map]));
  return ({ map, item }) => map ?? (item === null ? null : (known.get(item) ?? parseInt(item, 10)));
}

export function useItems(tree: Tree): Items {
  const id = tree.run_id;
  const any = useMemo(() => tree.nodes.some(({ item }) => item !== null), [tree]);
  const { data, error } = useResource(
    async (signal) =>
      (any ? dataOf(satay().api.GET("/v1/runs/{id}/maps", { params: { path: { id } }, signal })) : undefined),
    [id, any], { revision: tree.text },
  );
  const stopped = tree.cancel !== undefined;
  return useMemo(() => {
    const tallies = (data?.maps ?? []).map((map): Tally => {
      const failures = map.failures.filter((item) => !stopped || item.error?.type !== "CancelledError");
      return { ...map, failures, cancelled: map.failures.length - failures.length };
    });
    return {
      tallies: new Map(tallies.map((tally) => [tally.map, tally])),
      failed: new Set(tallies.flatMap(({ failures }) => failures.map(({ item }) => item))),
      trouble: data?.diverged ? DIVERGED : error?.message,
    };
  }, [data, error, stopped]);
}
