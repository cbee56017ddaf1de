import type { ComponentChildren, JSX } from "preact";
import { useId } from "preact/hooks";

interface Props {
  label: string;
  hint?: ComponentChildren;
  value: string;
  onChange: (value: string) => void;
}

function Field({ label, hint, children }: Pick<Props, "label" | "hint"> & {
  children: (link: { id: string; "aria-describedby": string | undefined }) => ComponentChildren;
}): JSX.Element {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children({ id, "aria-describedby": hint ? `${id}-hint` : undefined })}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

const LITERAL = { spellcheck: false, autocomplete: "off", autocapitalize: "off" } as const;

export function TextField({ value, onChange, required, choices = [], ...field }: Props & {
  required?: boolean; choices?: [value: string, words: string][];
}): JSX.Element {
  return (
    <Field {...field}>
      {(link) => (
        <>
          <input {...link} {...LITERAL} type="text" required={required} value={value} list={`${link.id}-choices`}
            onInput={(e) => onChange(e.currentTarget.value)} />
          <datalist id={`${link.id}-choices`}>
            {choices.map(([choice, words]) => <option key={choice} value={choice}>{words}</option>)}
          </datalist>
        </>
      )}
    </Field>
  );
}

export function CodeField({ value, onChange, placeholder, least = 4, takesMask, ...field }: Props & {
  placeholder?: string; least?: number;
  /** The service fills in this field's masks, so the form may be sent with them. */
  takesMask?: boolean;
}): JSX.Element {
  const rows = Math.max(least, value.split("\n", 12).length + 1);
  return (
    <Field {...field}>
      {(link) => (
        <textarea {...link} {...LITERAL} rows={rows} value={value} placeholder={placeholder} data-takes-mask={takesMask}
          onInput={(e) => onChange(e.currentTarget.value)} />
      )}
    </Field>
  );
}

export function SelectField({ value, onChange, choices, ...field }: Props & {
  choices: [value: string, words: string][];
}): JSX.Element {
  return (
    <Field {...field}>
      {(link) => (
        <select {...link} value={value} onChange={(e) => onChange(e.currentTarget.value)}>
          {choices.map(([choice, words]) => <option key={choice} value={choice}>{words}</option>)}
        </select>
      )}
    </Field>
  );
}
