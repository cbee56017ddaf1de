import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { asError } from "../lib/resource";
import { MASK } from "../lib/values";
import { Icon } from "./Icon";
import { explain, Notice } from "./Notice";

export interface Closable {
  onClose: () => void;
}

interface Props extends Closable {
  title: string;
  /** The words on the button that submits. Without them there is only a button that closes. */
  submit: string | undefined;
  danger?: boolean;
  /** Does the work. What it throws is shown, and the form keeps what was typed. */
  onSubmit: () => Promise<void>;
  children: ComponentChildren;
}

function refuseMasks(form: HTMLFormElement): void {
  for (const field of form.querySelectorAll<HTMLInputElement>("input, textarea")) {
    if (!field.value.includes(MASK) || "takesMask" in field.dataset) continue;
    field.focus();
    throw new Error(`${MASK} stands for a value that is hidden from you. Type the real value in its place.`);
  }
}

/** A modal form. */
export function Dialog({ title, submit, danger, onSubmit, onClose, children }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<Error>();
  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    const element = dialog.current;
    element?.showModal();
    return () => {
      element?.close();
      opener?.focus();
    };
  }, []);
  const run = async (form: HTMLFormElement): Promise<void> => {
    if (busy || submit === undefined) return;
    setBusy(true);
    setError(undefined);
    try {
      refuseMasks(form);
      await onSubmit();
    } catch (cause) {
      setError(asError(cause));
    }
    setBusy(false);
  };
  return (
    <dialog ref={dialog} aria-labelledby={heading} onClose={onClose}>
      <form onSubmit={(event) => { event.preventDefault(); void run(event.currentTarget); }}>
        <h2 id={heading}>{title}</h2>
        <div class="dialog-body">{children}</div>
        {error && <Notice tone="bad" icon="warning" alert><p class="sentence">{explain(error)}</p></Notice>}
        <div class="dialog-foot">
          <button type="button" class="button" onClick={onClose}>Close</button>
          {submit !== undefined && (
            <button type="submit" class={`button ${danger ? "danger" : "primary"}`} aria-disabled={busy}>
              {busy && <Icon name="spinner" />}{submit}
            </button>
          )}
        </div>
      </form>
    </dialog>
  );
}
