import { ApiError, ConnectionError } from "@satay/client";
import { render, type JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { asError, isRefusal } from "../lib/resource";
import { explain, Notice } from "./Notice";
import { inFormWords } from "./wording";

/** What came of an action. */
export interface Done {
  words: string;
  /** The page that shows it. */
  address?: string | undefined;
  /** The dialog shows it, and so stays open. */
  stay?: boolean;
}

export type Work = () => Promise<Done | void>;

/** Whether a request that failed so may have been carried out all the same. */
export function isInDoubt(error: unknown): boolean {
  if (error instanceof ApiError) return !isRefusal(error);
  return error instanceof ConnectionError || error instanceof DOMException;
}

export function Failure({ error }: { error: Error }): JSX.Element {
  const doubtful = isInDoubt(error);
  return (
    <Notice tone={doubtful ? "warn" : "bad"} icon="warning" alert>
      {doubtful && <strong>It is not known whether this was done</strong>}
      <p class="sentence">{error instanceof ApiError ? inFormWords(explain(error)) : explain(error)}</p>
      {doubtful && <p>Sending it again is safe: nothing is done twice.</p>}
    </Notice>
  );
}

/** Work that has been sent, until the service has answered it. */
export interface Unsettled {
  title: string;
  /** The address of the page that sent it. */
  page: string;
  work: Work;
  answer: ReturnType<Work>;
}

function FollowUp({ title, page, work, answer: first, onDismiss }: Unsettled & {
  onDismiss: () => void;
}): JSX.Element {
  const [answer, setAnswer] = useState(first);
  const [outcome, setOutcome] = useState<Done | Error>();
  useLayoutEffect(() => {
    setOutcome(undefined);
    answer.then((done) => setOutcome(done ?? { words: "Done." }), (cause) => setOutcome(asError(cause)));
  }, [answer]);
  const done = outcome instanceof Error ? undefined : outcome;
  return (
    <section class="card follow-up" aria-label={title}>
      <strong>{title}</strong>
      <a class="mono clip" href={page}>{page.slice(1)}</a>
      {!outcome && <Notice tone="quiet" icon="spinner" alert>It has been sent, and has no answer yet.</Notice>}
      {outcome instanceof Error && <Failure error={outcome} />}
      {done && <Notice tone="quiet" icon="check" alert>{done.words}</Notice>}
      <div class="actions">
        {isInDoubt(outcome) && (
          <button type="button" class="button primary" onClick={() => setAnswer(work())}>Send it again</button>
        )}
        {done?.address && <a class="button" href={done.address} onClick={onDismiss}>Open the run</a>}
        <button type="button" class="button" onClick={onDismiss}>Dismiss</button>
      </div>
    </section>
  );
}

let notes: HTMLElement | undefined;

/** Tells what comes of an action whose dialog has gone. The note is outside the page, so it outlasts that too. */
export function followUp(unsettled: Unsettled): void {
  notes ??= document.body.appendChild(Object.assign(document.createElement("div"), { className: "follow-ups" }));
  const holder = notes.appendChild(document.createElement("div"));
  render(<FollowUp {...unsettled} onDismiss={() => holder.remove()} />, holder);
}
