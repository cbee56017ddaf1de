import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import { dateTime } from "../lib/format";
import { SilentSince } from "../lib/silence";
import { Notice } from "./Notice";

/** Warns for as long as the service does not answer. */
export function Silence(): JSX.Element | null {
  const since = useContext(SilentSince);
  if (!since) return null;
  return (
    <div class="silence">
      <Notice tone="warn" icon="warning" alert>
        <strong>The service is not answering</strong>
        <p>What you see may be out of date. Studio has been trying since {dateTime(since.toISOString())}.</p>
      </Notice>
    </div>
  );
}
