import type { ComponentChildren, JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { count, plural } from "../lib/format";
import { Dialog, type Closable } from "../ui/Dialog";
import { Loaded, Notice } from "../ui/Notice";
import { Failure, isInDoubt, type Done } from "../ui/Outcome";
import { RunLink, useSome } from "../ui/parts";
import { inFormWords } from "../ui/wording";
import type { Report, Row } from "./bulk";
import { useDryRun } from "./dryRun";

const PAST = { Retry: "retried", Cancel: "cancelled", Pause: "paused", Resume: "resumed", Upgrade: "upgraded" };
const CALLS_NAMED = 3;

export type Verb = keyof typeof PAST;

function Sends({ calls }: { calls: NonNullable<Row["sends"]> }): JSX.Element {
  return (
    <>
      sends again {calls.slice(0, CALLS_NAMED).map(({ identity }) => <><code>{identity}</code> </>)}
      {calls.length > CALLS_NAMED && `and ${count(calls.length - CALLS_NAMED)} more`}
    </>
  );
}

function Rows({ rows }: { rows: Row[] }): JSX.Element {
  const [shown, more] = useSome(rows, 50, 500);
  return (
    <>
      <ul class="bulk-runs">
        {shown.map(({ id, left, sends = [], retriedAs }) => (
          <li key={id}>
            <RunLink id={id} />{" "}
            {left && <span class="sentence">{inFormWords(left)}</span>}
            {!left && retriedAs && <>goes on as <RunLink id={retriedAs} /></>}
            {!left && !retriedAs && sends.length > 0 && <Sends calls={sends} />}
          </li>
        ))}
      </ul>
      {more}
    </>
  );
}

const taken = ({ rows }: Report): Row[] => rows.filter(({ left }) => !left);
const spared = ({ rows }: Report): Row[] => rows.filter(({ left }) => left);

function Outcome({ report, headline, done }: { report: Report; headline: string; done: boolean }): JSX.Element {
  const [acted, left] = [taken(report), spared(report)];
  // Runs that are left alone go on matching, so they can hide the older ones for good.
  const rest = acted.length > 0 ? "Repeat this for the rest." : "Filter by workflow or by time to reach the rest.";
  return (
    <>
      <Notice tone={done && acted.length > 0 ? "good" : "quiet"} icon={done ? "done" : "ring"}>
        <strong role="status">{headline}</strong>
        {report.more && <p>Only the newest {count(report.rows.length)} are taken at once. {rest}</p>}
        <Rows rows={acted} />
      </Notice>
      {left.length > 0 && (
        <Notice tone="warn" icon="warning">
          <strong>{plural(left.length, "run")} left alone</strong><Rows rows={left} />
        </Notice>
      )}
    </>
  );
}

interface Props extends Closable {
  verb: Verb;
  title: string;
  about: ComponentChildren;
  /** Makes the dry run. It is asked again whenever `keys` change. */
  plan: () => Promise<Report>;
  keys: unknown[];
  act: (ids: string[]) => Promise<Report>;
  children?: ComponentChildren;
}

/** Lists the runs that a dry run would change, and then acts on those ids alone. */
export function BulkDialog({ verb, title, about, plan, keys, act, onClose, children }: Props): JSX.Element {
  const verdict = useDryRun(plan, keys);
  const [sent, setSent] = useState(false);
  const lost = useRef(false);
  const [done, setDone] = useState<Report>();
  const planned = verdict.data?.plan;
  const ids = planned ? taken(planned).map(({ id }) => id) : [];
  const runs = plural(ids.length, "run");
  const summary = (report: Report): string => `${plural(taken(report).length, "run")} ${PAST[verb]}`;
  // A repeated retry reports the first one's runs as retried. The other actions find them needing no change.
  const earlier = (): string =>
    (lost.current && verb !== "Retry" ? `Any that the first try had ${PAST[verb]} are among those left alone.` : "");
  const carryOut = async (): Promise<Done> => {
    setSent(true);
    const { rows } = await act(ids).catch((error: unknown) => {
      if (isInDoubt(error)) lost.current = true;
      throw error;
    });
    const report = { ...planned, rows: [...rows, ...planned ? spared(planned) : []] };
    setDone(report);
    return { words: `${summary(report)}, and ${count(spared(report).length)} left alone. ${earlier()}`, stay: true };
  };
  const headline = sent ? `Asked to ${verb.toLowerCase()} ${runs}` : `Dry run: ${runs} would be ${PAST[verb]}`;
  return (
    <Dialog title={title} submit={done ? undefined : `${verb} ${planned ? runs : ""}`} ready={ids.length > 0}
      danger={verb === "Cancel"} wide={verb === "Upgrade"} onSubmit={carryOut} onClose={onClose}>
      <p>{about}</p>
      {done ? <Outcome report={done} headline={summary(done)} done /> : (
        <Loaded resource={verdict} what="the dry run">
          {(data) => (data.refusal
            ? <Failure error={data.refusal} />
            : <Outcome report={data.plan} headline={headline} done={false} />)}
        </Loaded>
      )}
      {done && earlier() && <p>{earlier()}</p>}
      {!done && children}
    </Dialog>
  );
}
