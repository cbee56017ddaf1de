import type { JSX } from "preact";
import type { Attempt, Call } from "../lib/api";
import { clockTime, count, dateTime, duration } from "../lib/format";
import { textOf } from "../lib/values";
import { Disclosure, ErrorText, useSome } from "../ui/parts";
import { StatusIcon, statusWords } from "../ui/Status";
import { Countdown, Elapsed } from "../ui/Time";
import { Value } from "../ui/Value";
import { retryTime } from "./rows";

function AttemptItem({ attempt, awaited }: { attempt: Attempt; awaited: boolean }): JSX.Element {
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
          <time dateTime={started} title={dateTime(started)}>{clockTime(started)}</time>
          {(finished !== null || outcome === "running") && <> · <Elapsed from={started} to={finished} /></>}
        </span>
      </div>
      {attempt.error && <ErrorText error={attempt.error} />}
      {outcome === "interrupted" && <p class="muted">No outcome was recorded. This used up no retry.</p>}
      {attempt.body !== null && (
        <Disclosure summary="Response">{() => <Value title="Body" json={textOf(attempt, "body")} />}</Disclosure>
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

export function Attempts({ call }: { call: Call }): JSX.Element {
  const last = call.attempts.at(-1);
  const [earlier, more] = useSome(call.attempts.slice(0, -1), 20, 200);
  if (!last) {
    if (call.reused) return <p class="muted">None. The result was taken from the source run.</p>;
    if (call.status !== "pending") return <p class="muted">None. Nothing was sent.</p>;
    return <p class="muted">None yet. The call waits for its task to be resumed, or to have room.</p>;
  }
  return (
    <ol class="attempts">
      {earlier.map((attempt) => <AttemptItem key={attempt.attempt} attempt={attempt} awaited={false} />)}
      {more && <li>{more}</li>}
      <AttemptItem key={last.attempt} attempt={last} awaited={call.status === "retrying"} />
    </ol>
  );
}
