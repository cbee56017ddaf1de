import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { asError } from "../lib/resource";
import { go } from "../lib/route";
import { MASK } from "../lib/values";
import { Icon } from "./Icon";
import { Failure, followUp, isInDoubt, type Unsettled, type Work } from "./Outcome";
import { Silence } from "./Silence";

export interface Closable {
  onClose: () => void;
}

interface Props extends Closable {
  title: string;
  /** The words on the button that submits. Without them there is only a button that closes. */
  submit: string | undefined;
  /** False while what the form would do is not yet shown, or is not allowed. */
  ready?: boolean;
  danger?: boolean;
  wide?: boolean;
  /**
   * Does the work. What it throws is shown, and the form keeps what was typed. If its answer is lost, the same function
   * is called again, so that must do no harm.
   */
  onSubmit: Work;
  children: ComponentChildren;
}

function refuseMasks(form: HTMLFormElement): void {
  for (const field of form.querySelectorAll<HTMLInputElement>("input, textarea")) {
    if (!field.value.includes(MASK) || "takesMask" in field.dataset) continue;
    field.focus();
    throw new Error(`${MASK} stands for a value that is hidden from you. Type the real value in its place.`);
  }
}

/** Only the button submits, and not by a key that is held down. In a field, Enter is too easily pressed by habit. */
function ignoreEnterInFields(event: KeyboardEvent): void {
  const { key, repeat, target } = event;
  const inField = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
  if (key === "Enter" && (inField || repeat && target instanceof HTMLButtonElement)) event.preventDefault();
}

/** A modal form. If it goes while its work is under way or in doubt, a note on the page follows that up. */
export function Dialog({ title, submit, ready = true, danger, wide, onSubmit, onClose, children }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<Error>();
  const unsettled = useRef<Unsettled>(undefined);
  const gone = useRef(false);
  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    const element = dialog.current;
    element?.showModal();
    return () => {
      gone.current = true;
      element?.close();
      opener?.focus();
      // Work that closes its dialog as it ends needs no note.
      setTimeout(() => unsettled.current && followUp(unsettled.current));
    };
  }, []);
  const inDoubt = error !== undefined && isInDoubt(error);
  const words = inDoubt ? "Send it again" : submit;
  const blocked = busy || !(ready || inDoubt);
  const run = async (form: HTMLFormElement): Promise<void> => {
    if (blocked || words === undefined) return;
    setBusy(true);
    if (!inDoubt) setError(undefined);
    try {
      refuseMasks(form);
      const work = unsettled.current?.work ?? onSubmit;
      unsettled.current = { title, page: location.hash, work, answer: work() };
      const done = await unsettled.current.answer;
      unsettled.current = undefined;
      setError(undefined);
      if (done && !done.stay && !gone.current) {
        onClose();
        if (done.address) go(done.address);
      }
    } catch (cause) {
      if (!isInDoubt(cause)) unsettled.current = undefined;
      setError(asError(cause));
    }
    setBusy(false);
  };
  // The browser tells of a close some time after it. By then another dialog may have taken this one's place.
  const closed = (): void => {
    if (!gone.current) onClose();
  };
  return (
    <dialog ref={dialog} class={wide ? "wide" : undefined} aria-labelledby={heading} onClose={closed}>
      <form onKeyPress={ignoreEnterInFields}
        onSubmit={(event) => { event.preventDefault(); void run(event.currentTarget); }}>
        <h2 id={heading}>{title}</h2>
        <div class="dialog-body" tabIndex={0}><fieldset disabled={busy || inDoubt}>{children}</fieldset></div>
        <Silence />
        {error && <Failure error={error} />}
        <div class="dialog-foot">
          <button type="button" class="button" onClick={onClose}>Close</button>
          {words !== undefined && (
            <button type="submit" class={`button ${danger ? "danger" : "primary"}`} aria-disabled={blocked}>
              {busy && <Icon name="spinner" />}{words}
            </button>
          )}
        </div>
      </form>
    </dialog>
  );
}
