import type { JSX } from "preact";
import type { TreeNode } from "../lib/api";
import { count, duration, instant } from "../lib/format";
import { here } from "../lib/route";
import { Icon } from "../ui/Icon";
import { StatusIcon, statusWords, toneOf } from "../ui/Status";
import { Elapsed } from "../ui/Time";
import { itemKey } from "./maps";
import { nodeDetail, nodeName, spans, statusOf, type MapGroup, type Span } from "./rows";
import type { Scale } from "./scale";

/** More bars than this in one row could not be told apart. */
const MOST_BARS = 200;

interface Axis {
  scale: Scale;
  now: number;
}

export const percent = (place: number): string => `${place.toFixed(3)}%`;

function Track({ bars, scale, now }: Axis & { bars: Span[] }): JSX.Element {
  const every = Math.ceil(bars.length / MOST_BARS) | 1; // odd, since attempts and backoff alternate
  return (
    <span class="track" aria-hidden="true">
      {bars.filter((_, i) => i % every === 0 || i === bars.length - 1).map(({ kind, title, from, to }) => (
        <span class={`bar bar-${kind}`} title={`${title} · ${duration((to ?? now) - from)}`}
          style={{ left: percent(scale.at(from)), width: percent(scale.at(to ?? now) - scale.at(from)) }} />
      ))}
    </span>
  );
}

interface NodeProps extends Axis {
  node: TreeNode;
  nested: boolean;
  selected: boolean;
  itemFailed: boolean;
}

export function NodeRow({ node, nested, selected, itemFailed, ...axis }: NodeProps): JSX.Element {
  const tries = node.attempts.length;
  return (
    <a class={`lane${nested ? " nested" : ""}${node.reused ? " reused" : ""}`} href={here({ step: node.identity })}
      aria-current={selected}>
      <span class="lane-name">
        <StatusIcon status={statusOf(node)} />
        <span class="clip" title={`${nodeName(node)} ${nodeDetail(node)}`.trim()}>
          {node.kind !== "call" && node.kind !== "timer" && <span class="muted">{node.kind} </span>}
          {nodeName(node)} <span class="muted">{nodeDetail(node)}</span>
        </span>
        {tries > 1 && <span class="tag warn" title={`${count(tries)} attempts`}>×{count(tries)}</span>}
        {itemFailed && node.status !== "failed" && <span class="tag bad">item failed</span>}
        {node.reused && <span class="tag wide-only">reused</span>}
      </span>
      <Track bars={spans(node)} {...axis} />
      <span class="lane-time">
        {node.status === "held" ? "held" : <Elapsed from={node.scheduled_at} to={node.finished_at} />}
      </span>
    </a>
  );
}

interface MapProps extends Axis {
  map: MapGroup;
  open: boolean;
  onToggle: () => void;
}

export function MapRow({ map, open, onToggle, ...axis }: MapProps): JSX.Element {
  const failures = map.failures.map((node): Span => {
    const at = instant(node.finished_at ?? node.scheduled_at);
    return { kind: "failed", title: `item ${itemKey(node.item ?? "")} failed`, from: at, to: at };
  });
  return (
    <button type="button" class="lane" aria-expanded={open} onClick={onToggle}>
      <span class="lane-name">
        <Icon name="chevron" />
        <span class="clip" title={map.names.join(", ")}><span class="muted">map </span>{map.names.join(", ")}</span>
        {map.counts.map(([status, items]) => (
          <span key={status} class={`tag ${toneOf(status)}`} title={`${count(items)} ${statusWords(status)}`}>
            <StatusIcon status={status} />{count(items)}
          </span>
        ))}
      </span>
      <Track bars={[{ kind: "map", title: "map", from: map.from, to: map.to }, ...failures]} {...axis} />
      <span class="lane-time">{duration((map.to ?? axis.now) - map.from)}</span>
    </button>
  );
}
