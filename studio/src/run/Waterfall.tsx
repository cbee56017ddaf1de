import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { Tree, TreeNode } from "../lib/api";
import { useNow } from "../lib/clock";
import { dateTime, instant } from "../lib/format";
import { Icon } from "../ui/Icon";
import { Empty } from "../ui/Notice";
import { Check, Search } from "../ui/parts";
import { Windowed } from "../ui/Windowed";
import { useFilter } from "./address";
import { mapFinder, type Items } from "./maps";
import { groupMaps, hadTrouble, moments, searchText, visibleRows, type MapGroup, type Row } from "./rows";
import { makeScale, type Scale } from "./scale";
import { MapRow, NodeRow, percent } from "./WaterfallRow";

const LEGEND = [
  ["completed", "Succeeded"], ["failed", "Failed"], ["running", "In flight"], ["backoff", "Backoff"],
  ["queued", "Queued"], ["timer", "Sleep"], ["wait", "Wait"],
];
const RARER_LEGEND: [kind: string, words: string, isDrawnFor: (node: TreeNode) => boolean][] = [
  ["map", "Map", ({ item }) => item !== null],
  ["interrupted", "Interrupted", ({ attempts }) => attempts.some(({ outcome }) => outcome === "interrupted")],
];
const MOST_RESUME_MARKS = 100;

const rowKey = (row: Row): string | number => ("map" in row ? row.map.ordinal : row.node.identity);

function useScale(tree: Tree, fold: boolean): { scale: Scale; now: number } {
  const live = tree.finished_at === null;
  const past = useMemo(() => moments(tree), [tree]);
  const now = Math.max(useNow(live ? 500 : undefined), past.at(-1) ?? 0);
  const scale = useMemo(() => {
    if (!live) return makeScale(past, fold);
    const times = new Float64Array(past.length + 1).fill(now);
    times.set(past);
    return makeScale(times, fold);
  }, [past, fold, live && now]);
  return { scale, now };
}

/** The time axis, with the lines and bands that run down behind the rows. */
function Axis({ tree, scale }: { tree: Tree; scale: Scale }): JSX.Element {
  const mark = (kind: "bolt" | "fork", what: string, time: string): JSX.Element => (
    <span class={`mark mark-${kind}`} style={{ left: percent(scale.at(instant(time))) }}
      title={`${what} at ${dateTime(time)}`}><Icon name={kind} /></span>
  );
  return (
    <div class="lane axis" aria-hidden="true">
      <span class="lane-name">Step</span>
      <span class="track">
        {scale.ticks.map(({ left, label }) => <span class="tick" style={{ left: percent(left) }}>{label}</span>)}
        {scale.folds.map(({ left, width, label }) => (
          <span class="fold" style={{ left: percent(left), width: percent(width) }}><span>{label}</span></span>
        ))}
        {tree.resumes.slice(0, MOST_RESUME_MARKS).map(({ ts }) => mark("bolt", "Resumed after a crash", ts))}
        {tree.fork && mark("fork", "Forked", tree.fork.forked_at)}
      </span>
      <span class="lane-time">Took</span>
    </div>
  );
}

function Legend({ tree, scale }: { tree: Tree; scale: Scale }): JSX.Element {
  const entries = useMemo(
    () => [...LEGEND, ...RARER_LEGEND.filter(([, , isDrawnFor]) => tree.nodes.some(isDrawnFor))], [tree],
  );
  return (
    <ul class="legend card-foot" aria-label="Legend">
      {entries.map(([kind, words]) => <li key={kind}><span class={`bar bar-${kind}`} />{words}</li>)}
      {scale.folds.length > 0 && <li><span class="bar bar-fold" />Not to scale</li>}
      {tree.resumes.length > 0 && <li><span class="mark-bolt"><Icon name="bolt" /></span>Resumed after a crash</li>}
      {tree.fork && <li><span class="mark-fork"><Icon name="fork" /></span>Forked</li>}
    </ul>
  );
}

export function Waterfall({ tree, items, selected }: {
  tree: Tree; items: Items; selected: TreeNode | undefined;
}): JSX.Element {
  const [search, setSearch] = useFilter("steps");
  const [only, setOnly] = useFilter("only");
  const [waits, setWaits] = useFilter("waits");
  const troubleOnly = only === "trouble";
  const fold = waits !== "unfolded";
  const [opened, setOpened] = useState<Record<number, boolean>>({});
  const { scale, now } = useScale(tree, fold);
  const setOpen = (ordinal: number, open: boolean): void => setOpened((old) => ({ ...old, [ordinal]: open }));
  useLayoutEffect(() => setOpened({}), [search, troubleOnly]);
  useLayoutEffect(() => {
    const map = selected ? mapFinder(tree.nodes)(selected) : null;
    if (map !== null) setOpen(map, true);
  }, [selected?.identity]);

  const entries = useMemo(() => groupMaps(tree, items.tallies), [tree, items]);
  const rows = useMemo(() => {
    const wanted = search.trim().toLowerCase();
    const matches = (node: TreeNode): boolean => (!troubleOnly || hadTrouble(node) || items.failed.has(node.item)) &&
      (!wanted || searchText(node).includes(wanted));
    return visibleRows(entries, matches, (map: MapGroup) => opened[map.ordinal] ?? (troubleOnly || wanted !== ""));
  }, [entries, search, troubleOnly, opened]);
  const place = useMemo(() => rows.findIndex((row) => "node" in row && row.node === selected), [rows, selected]);

  if (tree.nodes.length === 0) {
    return <Empty title="No steps"><p>This run has made no call, sleep or wait. See its timeline.</p></Empty>;
  }
  return (
    <>
      <div class="toolbar">
        <Search label="Filter steps" value={search} onChange={setSearch} />
        <Check checked={troubleOnly} onChange={(on) => setOnly(on ? "trouble" : "")}>Only trouble</Check>
        {scale.foldable && (
          <Check checked={fold} onChange={(on) => setWaits(on ? "" : "unfolded")}>Fold long waits</Check>
        )}
      </div>
      {rows.length === 0 ? <Empty title="No step matches"><p>Change the filter to see more.</p></Empty> : (
        <div class="waterfall">
          <Axis tree={tree} scale={scale} />
          <Windowed label="Steps" rows={rows} keyOf={rowKey} reveal={place}>
            {(row) => ("map" in row
              ? <MapRow {...row} scale={scale} now={now} onToggle={() => setOpen(row.map.ordinal, !row.open)} />
              : <NodeRow {...row} scale={scale} now={now} selected={row.node === selected}
                  itemFailed={items.failed.has(row.node.item)} />)}
          </Windowed>
        </div>
      )}
      <Legend tree={tree} scale={scale} />
    </>
  );
}
