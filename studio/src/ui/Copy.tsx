import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { Icon } from "./Icon";

const CONFIRM_MS = 1500;

/** A button that copies text. Browsers have no clipboard for a page that is served by plain HTTP from afar. */
export function Copy({ what, text }: { what: string; text: () => string }): JSX.Element | null {
  const [outcome, setOutcome] = useState<"copy" | "check" | "warning">("copy");
  if (!isSecureContext) return null;
  const copy = async (): Promise<void> => {
    setOutcome(await navigator.clipboard.writeText(text()).then(() => "check" as const, () => "warning" as const));
    setTimeout(() => setOutcome("copy"), CONFIRM_MS);
  };
  const label = { copy: `Copy ${what}`, check: "Copied", warning: "The browser refused to copy" }[outcome];
  return (
    <button type="button" class="icon-button small" aria-label={label} title={label} onClick={() => void copy()}>
      <Icon name={outcome} />
    </button>
  );
}
