import type { JSX } from "preact";
import { Icon, type IconName } from "./Icon";

type Tone = "good" | "bad" | "busy" | "warn" | "wait" | "quiet";

const LOOKS: Record<string, [Tone, IconName]> = {
  completed: ["good", "done"],
  failed: ["bad", "failed"],
  running: ["busy", "spinner"],
  retrying: ["warn", "retry"],
  queued: ["quiet", "clock"],
  waiting: ["wait", "clock"],
  awaiting_callback: ["wait", "clock"],
  timed_out: ["warn", "clock"],
  interrupted: ["warn", "bolt"],
  paused: ["warn", "pause"],
  held: ["quiet", "pause"],
  active: ["good", "done"],
  cancelled: ["quiet", "stopped"],
  abandoned: ["quiet", "stopped"],
  detached: ["quiet", "fork"],
};

const lookOf = (status: string): [Tone, IconName] => LOOKS[status] ?? ["quiet", "ring"];

export const toneOf = (status: string): Tone => lookOf(status)[0];
export const statusWords = (status: string): string => status.replaceAll("_", " ");

/** The status of a run, a node or an attempt, told by word, shape and colour. */
export function Status({ status }: { status: string }): JSX.Element {
  const [tone, icon] = lookOf(status);
  return <span class={`status ${tone}`}><Icon name={icon} />{statusWords(status)}</span>;
}

export function StatusIcon({ status }: { status: string }): JSX.Element {
  const [tone, icon] = lookOf(status);
  const words = statusWords(status);
  return <span class={`status-icon ${tone}`} role="img" aria-label={words} title={words}><Icon name={icon} /></span>;
}
