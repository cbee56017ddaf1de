import type { JSX } from "preact";
import type { Attempt, AttemptSummary, Call, TreeNode } from "../lib/api";
import { count, duration } from "../lib/format";
import { textOf } from "../lib/values";
import { Disclosure, ErrorText, useSome } from "../ui/parts";
import { StatusIcon, statusWords } from "../ui/Status";
import { Countdown, Elapsed } from "../ui/Time";
import { Value } from "../ui/Value";
import { Moment } from "./Moment";
import { retryTime } from "./rows";

const UNANSWERED = ["interrupted", "cancelled", "abandoned"];

function AttemptItem({ attempt, whole, awaited }: {
  attempt: AttemptSummary; whole: Attempt | undefined; awaited: boolean;
}): JSX.Element {
  const { outcome, started_at: started, finished_at: finished, next_delay: delay } = attempt;
  const status = outcome === "running" && attempt.accepted_at ? "awaiting_callback" : outcome;
  const due = retryTime(attempt);
  return (
    <li class="attempt">
      <StatusIcon status={status} />
      <div class="attempt-head">
        <strong>Attempt {count(attempt.attempt)}</strong>
        {attempt.status === null
          ? <span class="muted">{statusWords(status)}</span>
          : <span class="tag bad">HTTP {attempt.status}</span>}
        <span class="attempt-time">
          <Moment time={started} />
          {(finished !== null || outcome === "running") && <> · <Elapsed from={started} to={finished} /></>}
        </span>
      </div>
      {attempt.error && <ErrorText error={attempt.error} />}
      {UNANSWERED.includes(outcome) && (
        <p class="muted">
          No outcome was recorded, so the handler may have done the work.
          {outcome === "interrupted" && " This used up no retry."}
        </p>
      )}
      {whole && whole.body !== null && (
        <Disclosure summary="Response">{() => <Value title="Body" json={textOf(whole, "body")} />}</Disclosure>
      )}
      {delay !== null && (
        <p class="backoff">
          <span class="bar bar-backoff" />Backoff {duration(delay * 1000)}
          {awaited && due !== null && <strong>Next attempt <Countdown to={due} /></strong>}
        </p>
      )}
    </li>
  );
}

/** A call's attempts. They are drawn from its node at once, and get their responses when `call` has been loaded. */
export function Attempts({ node, call }: { node: TreeNode; call: Call | undefined }): JSX.Element {
  const last = node.attempts.at(-1);
  const [earlier, more] = useSome(node.attempts.slice(0, -1), 20, 200);
  if (!last) {
    if (node.reused) return <p class="muted">None. The outcome was taken from the source run.</p>;
    if (node.status !== "pending") return <p class="muted">None. Nothing was sent.</p>;
    return <p class="muted">None yet.</p>;
  }
  const item = (attempt: AttemptSummary, i: number): JSX.Element => (
    <AttemptItem key={i} attempt={attempt} whole={call?.attempts[i]}
      awaited={attempt === last && node.status === "retrying"} />
  );
  return <ol class="attempts">{earlier.map(item)}{more && <li>{more}</li>}{item(last, node.attempts.length - 1)}</ol>;
}
