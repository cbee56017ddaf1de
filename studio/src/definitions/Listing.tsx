import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import type { Resource } from "../lib/resource";
import { Empty, Loaded } from "../ui/Notice";
import { PageHead, Search, useSome } from "../ui/parts";
import { Table, type Column } from "../ui/Table";

export const POLL_MS = 3000;

interface Props<T> {
  title: string;
  resource: Resource<T[]>;
  columns: Column<T>[];
  /** Says what one of these is, for when there are none. */
  children: ComponentChildren;
}

/** The page that lists one kind of definition. */
export function Listing<T extends { name: string }>({ title, resource, columns, children }: Props<T>): JSX.Element {
  const [search, setSearch] = useState("");
  const wanted = search.trim().toLowerCase();
  const [rows, more] = useSome(resource.data?.filter(({ name }) => name.toLowerCase().includes(wanted)) ?? [], 200);
  const kind = title.toLowerCase();
  return (
    <>
      <PageHead title={title}><Search label={`Filter ${kind}`} value={search} onChange={setSearch} /></PageHead>
      <Loaded resource={resource} what={`the ${kind}`}>
        {(all) => (
          <div class="card">
            {all.length === 0 && (
              <Empty title={`No ${kind} yet`}>
                <p>{children} Add one with <code>PUT /v1/{kind}/NAME</code>; see the <a href="docs">API</a>.</p>
              </Empty>
            )}
            {all.length > 0 && rows.length === 0 && <Empty title="No name matches"><p>Change the filter.</p></Empty>}
            {rows.length > 0 && <Table label={title} columns={columns} rows={rows} keyOf={({ name }) => name} />}
            {more}
          </div>
        )}
      </Loaded>
    </>
  );
}
