import type { JSX } from "preact";
import { listVersions, type Run } from "../lib/api";
import { shortVersion } from "../lib/format";
import { useResource } from "../lib/resource";
import { SelectField } from "../ui/Field";

interface Props {
  run: Run;
  /** What the service takes when it is told no version, for which `value` is empty. */
  usual: "own" | "newest";
  value: string;
  onChange: (version: string) => void;
}

/** Offers the versions of a run's workflow, if it has several. */
export function VersionField({ run, usual, value, onChange }: Props): JSX.Element | null {
  const versions = useResource((signal) => listVersions(run.workflow_name, signal), []).data ?? [];
  if (versions.length < 2) return null;
  const choices = versions.map(({ code_version: version }, i): [string, string] => {
    const own = version === run.code_version;
    const words = [shortVersion(version), i === 0 && "newest", own && "this run's"].filter(Boolean).join(" · ");
    return [(usual === "own" ? own : i === 0) ? "" : version, words];
  });
  return <SelectField label="Workflow version" value={value} onChange={onChange} choices={choices} />;
}
