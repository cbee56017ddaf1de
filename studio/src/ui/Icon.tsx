import type { JSX } from "preact";

const RING = "M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0Z";

const PATHS = {
  done: `${RING}M5.5 8.2l1.8 1.8 3.2-3.7`,
  failed: `${RING}M6 6l4 4M10 6l-4 4`,
  stopped: `${RING}M3.9 3.9l8.2 8.2`,
  clock: `${RING}M8 4.8V8l2 1.4`,
  ring: RING,
  spinner: "M14 8a6 6 0 1 1-6-6",
  retry: "M13.2 9.5A5.4 5.4 0 1 1 12.3 4.7l1.2 1.4M13.5 2.8v3.3h-3.3",
  fork: "M4.5 2v12M4.5 11c0-4 7-1.5 7-6.5V2.5M9.5 4.3l2-2 2 2",
  compare: "M2 3h12v10H2ZM8 3v10",
  send: "M14 2 9.8 14 7.2 8.8 2 6.2ZM7.2 8.8 14 2",
  play: "M4.5 2.8v10.4L13 8Z",
  pause: "M5.5 3v10M10.5 3v10",
  close: "M4 4l8 8M12 4l-8 8",
  check: "M3.5 8.5l3 3 6-7",
  copy: "M5.5 5.5h8v8h-8ZM10.5 3.5v-1h-8v8h1",
  chevron: "M6 4l4 4-4 4",
  swap: "M2.5 5.5h11l-3-3M13.5 10.5h-11l3 3",
  warning: "M8 2.2l6.3 11.3H1.7ZM8 6.5v3M8 11.5v.01",
  bolt: "M9 1.5 3.5 9H8l-1 5.5L12.5 7H8Z",
  lock: "M3.5 7h9v6.5h-9ZM5.5 7V5a2.5 2.5 0 0 1 5 0v2",
  theme: `${RING}M8 2v12M8 5l3-2M8 8.5 13 5M8 12l6-4`,
  exit: "M6.5 2.5h-4v11h4M6.5 8H14l-3-3M14 8l-3 3",
  inbox: "M2 9l1.8-6h8.4L14 9v4H2ZM2 9h3.5l1 1.7h3l1-1.7H14",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true"><path d={PATHS[name]} /></svg>;
}
