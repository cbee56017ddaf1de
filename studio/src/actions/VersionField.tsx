import { ApiError } from "@satay/client";
import type { JSX } from "preact";
import { listVersions, type Workflow } from "../lib/api";
import { shortVersion } from "../lib/format";
import { useResource, type Resource } from "../lib/resource";
import { SelectField } from "../ui/Field";
import { Loaded } from "../ui/Notice";

/** A workflow's versions, newest first. They are read once, so a deploy changes nothing under an open form. */
export function useVersions(workflow: string): Resource<Workflow[]> {
  return useResource(async (signal) => {
    try {
      return workflow === "" ? [] : await listVersions(workflow, signal);
    } catch (error) {
      if (error instanceof ApiError && error.code === "UnknownWorkflowError") return [];
      throw error;
    }
  }, [workflow]);
}

interface Props {
  versions: Resource<Workflow[]>;
  /** The version of the run that is acted on. */
  own?: string;
  value: string | undefined;
  onChange: (version: string) => void;
}

export function VersionField({ versions, own, value, onChange }: Props): JSX.Element {
  const field = (known: Workflow[]): JSX.Element | null => {
    if (value === undefined) return null;
    const all = known.map(({ code_version: version }) => version);
    const choices = [...new Set([...all, value])].map((version): [string, string] => {
      const words = [shortVersion(version), version === all[0] && "newest", version === own && "this run's"];
      return [version, words.filter(Boolean).join(" · ")];
    });
    return <SelectField label="Workflow version" value={value} onChange={onChange} choices={choices} />;
  };
  return <Loaded resource={versions} what="the versions">{field}</Loaded>;
}
