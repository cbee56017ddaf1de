import type { JSX } from "preact";
import { count } from "../lib/format";
import { href } from "../lib/route";
import { Disclosure } from "../ui/parts";
import { toneOf } from "../ui/Status";
import { Table, type Column } from "../ui/Table";
import { Count, OUTCOMES, titleOf, total, windowOf, type Period, type Stats } from "./figures";

const HEIGHT = 100;
/** Keeps one failure among thousands of runs in sight. */
const LEAST_HEIGHT = 1.5;
/** From the bottom up. Failures share a base line, so that they can be compared. */
const STACKED = ["failed", "cancelled", "completed"] as const;

const timeFormat = new Intl.DateTimeFormat(undefined, {
  month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23",
});
const spanOf = (period: Period): string =>
  timeFormat.formatRange(Date.parse(period.finished_after), Date.parse(period.finished_before));

interface BarProps {
  period: Period;
  x: number;
  most: number;
  workflow: string | undefined;
}

function Bar({ period, x, most, workflow }: BarProps): JSX.Element {
  const present = STACKED.filter((status) => period.ended[status] > 0);
  const filter = { workflow, ...windowOf(period) };
  let y = HEIGHT;
  return (
    <g>
      <title>{spanOf(period)}: {present.map((status) => `${count(period.ended[status])} ${status}`).join(", ")}</title>
      <a href={href(["runs"], filter)} tabindex={-1}><rect class="column" x={x} width={1} height={HEIGHT} /></a>
      {present.map((status) => {
        const height = Math.max(HEIGHT * period.ended[status] / most, LEAST_HEIGHT);
        y -= height;
        return (
          <a class={toneOf(status)} href={href(["runs"], { status, ...filter })} tabindex={-1}>
            <rect x={x + 0.12} y={y} width={0.76} height={height} />
          </a>
        );
      })}
    </g>
  );
}

/** The bars are for the eye and the mouse. The table below has the same figures and links for everyone else. */
export function Chart({ stats: { periods }, workflow }: { stats: Stats; workflow: string | undefined }): JSX.Element {
  const most = Math.max(...periods.map(({ ended }) => total(ended)));
  const columns: Column<Period>[] = [
    { title: "Time", class: "lead", cell: spanOf },
    ...OUTCOMES.map((status) => ({
      title: titleOf(status), class: "number named",
      cell: (period: Period) =>
        <Count n={period.ended[status]} what={status} filter={{ status, workflow, ...windowOf(period) }} />,
    })),
  ];
  const ticks = [periods[0]?.finished_after, periods[periods.length >> 1]?.finished_after];
  return (
    <>
      <div class="chart" aria-hidden="true">
        <div class="chart-counts"><span>{count(most)}</span><span>0</span></div>
        <svg viewBox={`0 0 ${periods.length} ${HEIGHT}`} preserveAspectRatio="none">
          {periods.map((period, x) =>
            total(period.ended) > 0 && <Bar period={period} x={x} most={most} workflow={workflow} />)}
        </svg>
        <div class="chart-times">
          {ticks.map((time) => <span>{time && timeFormat.format(Date.parse(time))}</span>)}<span>Now</span>
        </div>
      </div>
      <div class="chart-table">
        <Disclosure summary="Show as a table">
          {() => (
            <Table label="Runs by when they ended" columns={columns} keyOf={(period) => period.finished_after}
              rows={periods.filter(({ ended }) => total(ended) > 0).reverse()} />
          )}
        </Disclosure>
      </div>
    </>
  );
}
