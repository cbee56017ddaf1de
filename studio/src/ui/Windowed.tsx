import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

const ROW_PX = 36;
/** Enough for the tallest list that the styles allow, and some rows on either side for the keyboard to reach. */
const ROWS_DRAWN = 48;
const ROWS_ABOVE = 8;
/** Browsers cap an element's height, Firefox at about 17 million pixels. */
const MOST_ROWS = 500_000;

interface Props<T> {
  label: string;
  rows: T[];
  keyOf: (row: T) => string | number;
  /** The index of a row to scroll to, or -1. */
  reveal: number;
  /** Draws a row, as one link or button. */
  children: (row: T) => ComponentChildren;
}

function moveFocus(event: KeyboardEvent): void {
  const row = (event.target as Element).closest("li");
  const next = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  next.querySelector<HTMLElement>("a, button")?.focus();
}

/** A list of any length, of which only the rows near the view are in the page. */
export function Windowed<T>({ label, rows, keyOf, reveal, children }: Props<T>): JSX.Element {
  const view = useRef<HTMLDivElement>(null);
  const [top, setTop] = useState(0);
  const length = Math.min(rows.length, MOST_ROWS);
  const first = Math.max(0, Math.min(top - ROWS_ABOVE, length - ROWS_DRAWN));
  const revealed = rows[reveal];
  useLayoutEffect(() => {
    if (!view.current || reveal < 0) return;
    const { scrollTop, clientHeight } = view.current;
    const offset = reveal * ROW_PX;
    if (offset >= scrollTop && offset < scrollTop + clientHeight) return;
    view.current.scrollTop = offset - clientHeight / 2;
    // The scroll event would say so only after a frame of empty space.
    setTop(Math.floor(view.current.scrollTop / ROW_PX));
  }, [revealed && keyOf(revealed)]);
  return (
    <>
      <div class="windowed" ref={view} onScroll={(e) => setTop(Math.floor(e.currentTarget.scrollTop / ROW_PX))}>
        <ul aria-label={label} style={{ height: `${length * ROW_PX}px` }} onKeyDown={moveFocus}>
          {rows.slice(first, first + ROWS_DRAWN).map((row, i) => (
            <li key={keyOf(row)} aria-setsize={length} aria-posinset={first + i + 1}
              style={{ top: `${(first + i) * ROW_PX}px`, height: `${ROW_PX}px` }}>
              {children(row)}
            </li>
          ))}
        </ul>
      </div>
      {length < rows.length && <p class="card-foot">The list stops here. Filter it to see the rest.</p>}
    </>
  );
}
