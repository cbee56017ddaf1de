import type { AttemptSummary, TreeNode, Tree } from "../lib/api";
import { instant } from "../lib/format";
import { itemKey, mapFinder, type Tally } from "./maps";

/** The nodes that the items of one `map` started. */
export interface MapGroup {
  ordinal: number;
  nodes: TreeNode[];
  /** How many items have each status. It is empty until the items have been counted. */
  counts: [status: string, items: number][];
  /** The last node of each item that failed. */
  failures: TreeNode[];
  names: string[];
  from: number;
  /** Null while any node is outstanding. */
  to: number | null;
}

export type Row = { node: TreeNode; nested: boolean } | { map: MapGroup; open: boolean };

/** One stretch of a node's life. `to` is null while it lasts. */
export interface Span {
  kind: string;
  title: string;
  from: number;
  to: number | null;
}

const MOST_TELLING = [
  "failed", "retrying", "running", "awaiting_callback", "waiting", "paused", "queued", "pending", "held", "cancelled",
  "abandoned", "completed",
];

function rank(status: string): number {
  const place = MOST_TELLING.indexOf(status);
  return place < 0 ? MOST_TELLING.length : place;
}

const orNull = (time: string | null): number | null => (time === null ? null : instant(time));

/** The distinct instants among times. The events of one step share theirs, so a wide run has few. */
const inOrder = (times: (string | null | undefined)[]): Float64Array =>
  Float64Array.from([...new Set(times)].flatMap((time) => (time ? instant(time) : []))).sort();

export const nodeName = (node: TreeNode): string => node.name ?? "sleep";

/** A node's status. The journal has a child as running until it ends, whatever its run is doing meanwhile. */
export const statusOf = ({ status, child_run: child }: TreeNode): string =>
  (status === "running" && child ? child.status : status);

/** What tells a node from others of its name. */
export const nodeDetail = (node: TreeNode): string =>
  node.key ?? (node.item && itemKey(node.item)) ?? (node.ordinal ? `#${node.ordinal}` : "");

/** What the filter of steps looks in. A sleep's identity does not say "sleep", nor a wait's its key. */
export const searchText = (node: TreeNode): string =>
  [nodeName(node), nodeDetail(node), node.identity, node.item, node.error?.type].join(" ").toLowerCase();

/** When the attempt after this failed one is, or was, due. */
export function retryTime({ finished_at, next_delay }: AttemptSummary): number | null {
  return finished_at === null || next_delay === null ? null : instant(finished_at) + next_delay * 1000;
}

export function hadTrouble(node: TreeNode): boolean {
  return node.error !== null || node.status === "timed_out" ||
    node.attempts.some(({ outcome }) => outcome === "failed" || outcome === "interrupted");
}

/** Counts a map's items by status. One that has not ended has the most telling status of what it still awaits. */
function countItems(tally: Tally, nodes: TreeNode[], ended: boolean): MapGroup["counts"] {
  const awaited = new Map<string | null, string>();
  for (const node of nodes) {
    if (node.finished_at !== null && node.status !== "cancelled") continue;
    if (rank(statusOf(node)) < rank(awaited.get(node.item) ?? "")) awaited.set(node.item, statusOf(node));
  }
  const { items, completed, cancelled, failures, unfinished } = tally;
  const counts = new Map(Object.entries({
    completed, cancelled, failed: failures.length,
    not_begun: items - completed - cancelled - failures.length - unfinished.length,
  }));
  for (const { item } of unfinished) {
    const status = awaited.get(item) ?? (ended ? "abandoned" : "running");
    counts.set(status, (counts.get(status) ?? 0) + 1);
  }
  return [...counts].filter(([, n]) => n > 0).sort(([a], [b]) => rank(a) - rank(b));
}

function summarise(ordinal: number, nodes: TreeNode[], tally: Tally | undefined, ended: boolean): MapGroup {
  const ends = nodes.map((node) => node.finished_at);
  const from = inOrder(nodes.map((node) => node.scheduled_at))[0] ?? 0;
  const to = ends.includes(null) ? null : (inOrder(ends).at(-1) ?? 0);
  const lastOfItem = new Map(nodes.map((node) => [node.item, node]));
  return {
    ordinal, nodes, from, to,
    counts: tally ? countItems(tally, nodes, ended) : [],
    failures: tally?.failures.flatMap(({ item }) => lastOfItem.get(item) ?? []) ?? [],
    names: [...new Set(nodes.map(nodeName))],
  };
}

/** Puts each map in the place of its first node. */
export function groupMaps({ nodes, finished_at: end }: Tree, tallies: Map<number, Tally>): (TreeNode | MapGroup)[] {
  const mapOf = mapFinder(nodes);
  const maps = new Map<number, TreeNode[]>();
  const places: (TreeNode | [number, TreeNode[]])[] = [];
  for (const node of nodes) {
    const map = mapOf(node);
    if (map === null) places.push(node);
    else if (!maps.get(map)?.push(node)) {
      const members = [node];
      maps.set(map, members);
      places.push([map, members]);
    }
  }
  return places.map((place) =>
    (Array.isArray(place) ? summarise(...place, tallies.get(place[0]), end !== null) : place));
}

export function visibleRows(
  entries: (TreeNode | MapGroup)[], matches: (node: TreeNode) => boolean, isOpen: (map: MapGroup) => boolean,
): Row[] {
  return entries.flatMap((entry): Row[] => {
    if (!("nodes" in entry)) return matches(entry) ? [{ node: entry, nested: false }] : [];
    const members = entry.nodes.filter(matches);
    if (members.length === 0) return [];
    const open = isOpen(entry);
    return [{ map: entry, open }, ...(open ? members.map((node) => ({ node, nested: true })) : [])];
  });
}

/** Every instant at which something began or ended, in order. */
export function moments(tree: Tree): Float64Array {
  const times = [tree.started_at, tree.finished_at, tree.fork?.forked_at];
  for (const node of tree.nodes) {
    times.push(node.scheduled_at, node.finished_at);
    for (const attempt of node.attempts) times.push(attempt.started_at, attempt.finished_at);
  }
  return inOrder(times);
}

/** Divides a node's life into time in the queue, attempts, waits for callbacks, and backoff. */
export function spans(node: TreeNode): Span[] {
  const end = orNull(node.finished_at);
  let from = instant(node.scheduled_at);
  // Nothing happens to a held step, so its bar does not grow.
  if (node.status === "held") return [{ kind: "held", title: "held", from, to: from }];
  if (node.kind !== "call") {
    const kind = node.kind === "child" || node.kind === "send" ? node.status : node.kind;
    return [{ kind, title: node.kind, from, to: end }];
  }
  const found: Span[] = [];
  const add = (kind: string, title: string, to: number | null): void => {
    found.push({ kind, title, from, to });
    from = to ?? from;
  };
  node.attempts.forEach((attempt, i) => {
    const started = instant(attempt.started_at);
    if (started > from) add("queued", "queued", started);
    const next = orNull(node.attempts[i + 1]?.started_at ?? node.finished_at);
    const finished = orNull(attempt.finished_at) ?? next;
    const title = `attempt ${attempt.attempt}: ${attempt.error?.type ?? attempt.outcome}`;
    add(attempt.outcome, title, orNull(attempt.accepted_at) ?? finished);
    if (attempt.accepted_at !== null) add("wait", "awaiting the callback", finished);
    const due = retryTime(attempt);
    if (due !== null) add("backoff", "backoff", next === null ? null : Math.min(due, next));
  });
  if (node.attempts.length === 0) add(node.reused ? node.status : "queued", node.reused ? "reused" : "queued", end);
  return found;
}
