import { ConnectionError } from "@satay/client";
import type { ComponentChildren, JSX } from "preact";
import type { Resource } from "../lib/resource";
import { Icon, type IconName } from "./Icon";

interface NoticeProps {
  tone: "bad" | "warn" | "wait" | "quiet" | "good";
  icon: IconName;
  children: ComponentChildren;
  action?: ComponentChildren;
  alert?: boolean;
}

export function Notice({ tone, icon, children, action, alert }: NoticeProps): JSX.Element {
  return (
    <div class={`notice ${tone}`} role={alert ? "alert" : undefined}>
      <Icon name={icon} />
      <div class="notice-text">{children}</div>
      {action}
    </div>
  );
}

export function Empty({ title, children }: { title: string; children: ComponentChildren }): JSX.Element {
  return <div class="empty"><Icon name="inbox" /><p class="empty-title">{title}</p>{children}</div>;
}

/** What went wrong with a request, and what to do about it. */
export function explain(error: Error): string {
  if (error instanceof ConnectionError) return "The service does not answer. Check that it is running and reachable.";
  return error.message;
}

interface LoadedProps<T> {
  resource: Resource<T>;
  what: string;
  children: (data: T) => ComponentChildren;
}

/** Shows a resource, or why it cannot be shown yet. What was loaded earlier stays in view through an outage. */
export function Loaded<T>({ resource: { data, error, reload }, what, children }: LoadedProps<T>): JSX.Element {
  const again = <button type="button" class="button" onClick={reload}>Try again</button>;
  return (
    <>
      {error && (
        <Notice tone={data === undefined ? "bad" : "warn"} icon="warning" action={again} alert>
          <strong>Could not {data === undefined ? "load" : "update"} {what}</strong>
          <p class="sentence">{explain(error)}</p>
        </Notice>
      )}
      {data !== undefined && children(data)}
      {data === undefined && !error && <p class="loading" role="status"><Icon name="spinner" />Loading {what}…</p>}
    </>
  );
}
