import { dataOf, type Schemas } from "@satay/client";
import { satay } from "../lib/api";

/** The most that the service allows. It ends a page sooner if the values are large. */
const ROWS_PER_PAGE = 10_000;

export type Row = Schemas["ComparisonRow"];

interface Page {
  id: string;
  to: string;
  cursor: string | undefined;
}

/** A row of a comparison. Only those of the first page keep their values, which may be gigabytes in all. */
export interface ListedRow extends Pick<Row, "identity" | "verdict"> {
  whole: Row | undefined;
  page: Page;
  /** Its index in the page. */
  place: number;
}

function readPage({ id, to, cursor }: Page, limit: number, signal: AbortSignal): Promise<Schemas["Comparison"]> {
  const params = { path: { id }, query: { to, limit, ...cursor === undefined ? {} : { cursor } } };
  return dataOf(satay().api.GET("/v1/runs/{id}/compare", { params, signal }));
}

export async function listRows(id: string, to: string, signal: AbortSignal): Promise<ListedRow[]> {
  const listed: ListedRow[] = [];
  let cursor: string | undefined;
  do {
    const page = { id, to, cursor };
    const { rows, next_cursor: next } = await readPage(page, ROWS_PER_PAGE, signal);
    for (const [place, row] of rows.entries()) {
      // A string that was cut from the page's text would keep all of that in memory, and a clone does not.
      const { identity, verdict } = structuredClone({ identity: row.identity, verdict: row.verdict });
      listed.push({ identity, verdict, whole: cursor === undefined ? row : undefined, page, place });
    }
    cursor = structuredClone(next) ?? undefined;
  } while (cursor !== undefined);
  return listed;
}

/** Reads a row again, with its values. A cursor always gives the same page. */
export async function readRow({ page, place }: ListedRow, signal: AbortSignal): Promise<Row> {
  const row = (await readPage(page, place + 1, signal)).rows[place];
  if (!row) throw new Error("The comparison has changed; reload the page.");
  return row;
}
