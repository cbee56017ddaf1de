import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { count, shortId, shortVersion } from "../lib/format";
import { href, runHref, useTitle } from "../lib/route";
import { MASK } from "../lib/values";
import { Icon, type IconName } from "./Icon";

export function RunLink({ id }: { id: string }): JSX.Element {
  return <a class="mono" href={runHref(id)} title={id}>{shortId(id)}</a>;
}

export function Redacted(): JSX.Element {
  return <span class="redacted" title="The service hides this value"><Icon name="lock" />redacted</span>;
}

/** A user's text, in which each mask is drawn as one. */
export function Masked({ text }: { text: string }): JSX.Element {
  return <>{text.split(MASK).map((piece, i) => (i === 0 ? piece : <><Redacted />{piece}</>))}</>;
}

/** A run's labels, each a link to the runs that have it. */
export function Labels({ labels, hrefOf = (label) => href(["runs"], { label }) }: {
  labels: Record<string, string>; hrefOf?: (label: string) => string;
}): JSX.Element {
  return (
    <span class="chips">
      {Object.entries(labels).map(([name, value]) => {
        const text = <span class="clip"><span class="muted">{name}:</span> <Masked text={value} /></span>;
        if (value.includes(MASK)) return <span key={name} class="chip">{text}</span>;
        const label = `${name}:${value}`;
        return <a key={name} class="chip" href={hrefOf(label)} title={label}>{text}</a>;
      })}
    </span>
  );
}

export function Fact({ name, children }: { name: string; children: ComponentChildren }): JSX.Element {
  return <div><dt>{name}</dt><dd>{children}</dd></div>;
}

export function ErrorText({ error }: { error: { type: string; message: string } }): JSX.Element {
  return <p class="error-text"><strong>{error.type}</strong> <Masked text={error.message} /></p>;
}

interface PageHeadProps {
  title: string;
  /** The list that the page belongs to. */
  under?: "Runs" | "Tasks" | "Workflows" | "Queues" | "Crons";
  badge?: ComponentChildren;
  children?: ComponentChildren;
}

export function PageHead({ title, under, badge, children }: PageHeadProps): JSX.Element {
  useTitle(title);
  return (
    <div class="page-head">
      <div class="page-title">
        {under && <><a href={href([under.toLowerCase()])}>{under}</a><Icon name="chevron" /></>}
        <h1>{title}</h1>
        {badge}
      </div>
      <div class="actions">{children}</div>
    </div>
  );
}

interface ButtonProps {
  icon: IconName;
  primary?: boolean;
  onClick: () => void;
  children: ComponentChildren;
}

export function Button({ icon, primary, onClick, children }: ButtonProps): JSX.Element {
  return (
    <button type="button" class={primary ? "button primary" : "button"} onClick={onClick}>
      <Icon name={icon} />{children}
    </button>
  );
}

export function VersionLink({ workflow, version }: { workflow: string; version: string }): JSX.Element {
  return <a class="mono" href={href(["workflows", workflow], { version })} title={version}>{shortVersion(version)}</a>;
}

/** Cuts a long list short. It gives the items to draw, and a button for more if any are left. */
export function useSome<T>(items: T[], first: number, step = first): [T[], JSX.Element | null] {
  const [limit, setLimit] = useState(first);
  const left = items.length - limit;
  const more = (
    <button type="button" class="more" onClick={() => setLimit(limit + step)}>
      Show {left > step ? `${count(step)} more of ${count(left)}` : `${count(left)} more`}
    </button>
  );
  return [items.slice(0, limit), left > 0 ? more : null];
}

interface CheckProps {
  checked: boolean;
  onChange: (checked: boolean) => void;
  children: ComponentChildren;
  hint?: string;
}

export function Check({ checked, onChange, children, hint }: CheckProps): JSX.Element {
  return (
    <label class="check">
      <input type="checkbox" checked={checked} onChange={(e) => onChange(e.currentTarget.checked)} />
      <span>{children}{hint && <small>{hint}</small>}</span>
    </label>
  );
}

interface SearchProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
}

export function Search({ label, value, onChange }: SearchProps): JSX.Element {
  return (
    <input type="search" aria-label={label} placeholder={label} value={value}
      onInput={(e) => onChange(e.currentTarget.value)} />
  );
}

interface DisclosureProps {
  summary: ComponentChildren;
  open?: boolean;
  /** Is called only while the disclosure is open. */
  children: () => ComponentChildren;
}

export function Disclosure({ summary, open: first = false, children }: DisclosureProps): JSX.Element {
  const [open, setOpen] = useState(first);
  return (
    <details open={open} onToggle={(e) => setOpen(e.currentTarget.open)}>
      <summary><Icon name="chevron" />{summary}</summary>
      {open && children()}
    </details>
  );
}
