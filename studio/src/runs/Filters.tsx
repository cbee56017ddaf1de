import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { listWorkflows } from "../lib/api";
import { shortId, shortVersion } from "../lib/format";
import { useResource } from "../lib/resource";
import { go, href } from "../lib/route";
import { Icon } from "../ui/Icon";
import { filterOf, isFiltered, PERIODS, refined, withLabel } from "./filter";

const STATUSES = ["queued", "running", "waiting", "paused", "completed", "failed", "cancelled"];

/** The filters that have no field, each with the words on its chip. */
const CHIPS: Record<string, (value: string) => string> = {
  lane: (lane) => `lane ${lane}`,
  queued_task: (task) => `queued for ${task}`,
  forked_from: (id) => `forks of ${shortId(id)}`,
  parent_run_id: (id) => `children of ${shortId(id)}`,
  code_version: (version) => `version ${shortVersion(version)}`,
  id: (part) => `id starts or ends with ${part}`,
  retried: (retried) => (retried === "true" ? "retried" : "not retried"),
};

/** A field whose text takes effect on Enter, or when it is left. Until then, no refresh of the list disturbs it. */
function Typed({ label, placeholder, type = "text", value, onCommit }: {
  label: string; placeholder?: string; type?: "text" | "datetime-local"; value: string;
  /** Gives true to empty the field. */
  onCommit: (text: string) => boolean | void;
}): JSX.Element {
  const [text, setText] = useState(value);
  useEffect(() => setText(value), [value]);
  return (
    <input type={type as "text"} aria-label={label} placeholder={placeholder} spellcheck={false} value={text}
      onInput={(e) => setText(e.currentTarget.value)}
      onChange={(e) => onCommit(e.currentTarget.value.trim()) && setText("")} />
  );
}

function Bound({ label, name, query }: { label: string; name: string; query: URLSearchParams }): JSX.Element {
  const time = new Date(query.get(name) ?? NaN);
  const local = new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toJSON() as string | null;
  return (
    <Typed label={label} type="datetime-local" value={local?.slice(0, 16) ?? ""}
      onCommit={(text) => go(refined({ ended: "between", [name]: new Date(text).toJSON() }))} />
  );
}

function Removable({ text, without }: { text: string; without: string }): JSX.Element {
  return (
    <a class="chip" href={without} aria-label={`Remove the filter ${text}`}>
      <span class="clip">{text}</span><Icon name="close" />
    </a>
  );
}

export function Filters({ query }: { query: URLSearchParams }): JSX.Element {
  const filter = filterOf(query);
  const { workflow = "", label: labels = [] } = filter;
  const statuses: string[] = filter.status ?? [""];
  const known = useResource(listWorkflows, []).data?.map(({ name }) => name) ?? [];
  const ended = query.get("ended") ?? (filter.finished_after ?? filter.finished_before ? "between" : "");
  const addLabel = (text: string): boolean => {
    // "customer: acme" is how a label is shown, and so how it is copied.
    if (text !== "") go(withLabel(labels, text.replace(/\s*:\s*/, ":")));
    return true;
  };
  return (
    <search class="filters">
      <div class="segments" role="group" aria-label="Status">
        {["", ...STATUSES].map((choice) => (
          <a key={choice} href={refined({ status: choice })} aria-current={statuses.includes(choice)}>
            {choice || "all"}
          </a>
        ))}
      </div>
      <select aria-label="Workflow" value={workflow} onChange={(e) => go(refined({ workflow: e.currentTarget.value }))}>
        {[...new Set(["", ...known, workflow])].map((name) => (
          <option key={name} value={name}>{name || "Any workflow"}</option>
        ))}
      </select>
      <Typed label="Label" placeholder="Label (name:value)" value="" onCommit={addLabel} />
      <Typed label="Error type" placeholder="Error type" value={filter.error_type ?? ""}
        onCommit={(text) => go(refined({ error_type: text }))} />
      <select aria-label="Time" value={ended}
        onChange={(e) => go(refined({ ended: e.currentTarget.value, finished_after: null, finished_before: null }))}>
        <option value="">Any time</option>
        {PERIODS.map(([code, words]) => <option key={code} value={code}>Ended {words}</option>)}
        <option value="between">Ended between…</option>
      </select>
      {ended === "between" && (
        <div class="bounds">
          <Bound label="Ended after" name="finished_after" query={query} /> and
          <Bound label="Ended before" name="finished_before" query={query} />
        </div>
      )}
      {labels.map((label) => (
        <Removable key={label} text={label} without={refined({ label: labels.filter((other) => other !== label) })} />
      ))}
      {Object.entries(CHIPS).map(([name, words]) => {
        const value = query.get(name);
        return value && <Removable key={name} text={words(value)} without={refined({ [name]: null })} />;
      })}
      {filter.retried === undefined && statuses.includes("failed") && (
        <a href={refined({ retried: "false" })}>Hide retried</a>
      )}
      {isFiltered(filter) && <a href={href(["runs"])}>Clear</a>}
    </search>
  );
}
