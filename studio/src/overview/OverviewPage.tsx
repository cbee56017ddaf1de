import type { JSX } from "preact";
import { QueueTable } from "../definitions/QueuesPage";
import { satay } from "../lib/api";
import { now } from "../lib/clock";
import { useResource } from "../lib/resource";
import { here } from "../lib/route";
import { Icon } from "../ui/Icon";
import { Empty, Loaded } from "../ui/Notice";
import { PageHead } from "../ui/parts";
import { Status } from "../ui/Status";
import { Chart } from "./Chart";
import { Count, LIVE, OUTCOMES, Panel, PERCENTILES, Took, total, windowOf, type Stats } from "./figures";
import { Failures, Workflows } from "./Groups";

const POLL_MS = 5000;
const HOUR_MS = 3_600_000;
const DAY = { code: "24h", words: "24 hours", hours: 24 };
const WINDOWS = [
  { code: "1h", words: "hour", hours: 1 }, DAY,
  { code: "7d", words: "7 days", hours: 7 * 24 }, { code: "30d", words: "30 days", hours: 30 * 24 },
];

interface Props {
  stats: Stats;
  workflow: string | undefined;
  /** The window's length. */
  words: string;
}

function Figures({ stats, workflow, words }: Props): JSX.Element {
  const { ended, durations, live, queues } = stats;
  return (
    <>
      <div class="figure-groups">
        <Panel title={`Ended in the last ${words}`}>
          <dl class="figures">
            {OUTCOMES.map((status) => (
              <div>
                <dt><Status status={status} /></dt>
                <dd><Count n={ended[status]} what={status} filter={{ status, workflow, ...windowOf(stats) }} /></dd>
              </div>
            ))}
          </dl>
        </Panel>
        <Panel title="Time to complete">
          <dl class="figures">
            {PERCENTILES.map(([key, title]) => <div><dt>{title}</dt><dd><Took run={durations?.[key]} /></dd></div>)}
          </dl>
        </Panel>
        <Panel title="Live now">
          <dl class="figures">
            {LIVE.map((status) => (
              <div>
                <dt>{status}</dt><dd><Count n={live[status]} what={status} filter={{ status, workflow }} /></dd>
              </div>
            ))}
          </dl>
        </Panel>
      </div>
      <Panel title="Runs by when they ended">
        {total(ended) > 0 ? <Chart stats={stats} workflow={workflow} /> : (
          <Empty title={`No run ended in the last ${words}`}>
            <p>Choose a longer time, or <a href="#/runs">go to the runs</a> to start one.</p>
          </Empty>
        )}
      </Panel>
      {stats.failures.length > 0 && <Failures stats={stats} />}
      {queues.length > 0 && <Panel title="Backlogs and breakers"><QueueTable queues={queues} /></Panel>}
      {!workflow && stats.workflows.length > 0 && <Workflows stats={stats} />}
    </>
  );
}

export function OverviewPage({ query }: { query: URLSearchParams }): JSX.Element {
  const workflow = query.get("workflow") || undefined;
  const chosen = WINDOWS.find(({ code }) => code === query.get("window")) ?? DAY;
  const stats = useResource(
    (signal) =>
      satay().stats({ workflow, finished_after: new Date(now() - chosen.hours * HOUR_MS).toISOString() }, { signal }),
    [workflow, chosen], { everyMs: POLL_MS },
  );
  const only = workflow && (
    <a class="chip" href={here({ workflow: null })}>
      <span class="clip">{workflow}</span><Icon name="close" /><span class="unseen">: show all workflows</span>
    </a>
  );
  return (
    <>
      <PageHead title="Overview" badge={only}>
        <nav class="segments windows" aria-label="Window of time">
          {WINDOWS.map(({ code, words }) => (
            <a href={here({ window: code })} aria-current={code === chosen.code} title={`The last ${words}`}>{code}</a>
          ))}
        </nav>
      </PageHead>
      <Loaded resource={stats} what="the overview">
        {(data) => <Figures stats={data} workflow={workflow} words={chosen.words} />}
      </Loaded>
    </>
  );
}
