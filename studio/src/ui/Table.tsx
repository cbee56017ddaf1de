import type { ComponentChildren, JSX } from "preact";

export interface Column<T> {
  title: string;
  cell: (row: T) => ComponentChildren;
  /** `lead` and `end` share the first line of a row on a narrow screen. `fill` takes the width that is left. */
  class?: string;
}

interface Props<T> {
  label: string;
  columns: Column<T>[];
  rows: T[];
  keyOf: (row: T) => string;
}

/** A table that becomes a list on a narrow screen. A link with the class `row-link` makes its whole row a link. */
export function Table<T>({ label, columns, rows, keyOf }: Props<T>): JSX.Element {
  return (
    <table class="table" aria-label={label}>
      <thead><tr>{columns.map((column) => <th scope="col" class={column.class}>{column.title}</th>)}</tr></thead>
      <tbody>
        {rows.map((row) => (
          <tr key={keyOf(row)}>
            {columns.map((column) => <td class={column.class} data-title={column.title}>{column.cell(row)}</td>)}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
