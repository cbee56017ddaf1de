import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { listRuns, satay } from "../lib/api";
import { go, href, runHref } from "../lib/route";

/** The address of the run that has an id, or whose id alone starts or ends with it; or else of all that do. */
async function addressOf(id: string): Promise<string> {
  try {
    const { runs: [first, second] } = await listRuns({ id, limit: 2 }, AbortSignal.timeout(10_000));
    if (first) return runHref(second ? (await satay().get(id)).run_id : first.run_id);
  } catch {
    // No run has the whole id, or the service is in trouble, which the list then tells.
  }
  return href(["runs"], { id });
}

export function OpenById(): JSX.Element {
  const [typed, setTyped] = useState("");
  const open = (event: Event): void => {
    event.preventDefault();
    const id = typed.trim().replace(/^[….]+/, ""); // A short id is shown, and so copied, with dots before it.
    if (id !== "") void addressOf(id).then(go);
  };
  return (
    <form class="open-by-id" onSubmit={open}>
      <input type="search" aria-label="Open a run by id" placeholder="Open a run by id" required spellcheck={false}
        autocapitalize="off" value={typed} onInput={(e) => setTyped(e.currentTarget.value)} />
    </form>
  );
}
