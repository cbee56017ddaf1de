import { useEffect, useState } from "preact/hooks";

// The route lives in the fragment, so the service serves one page, under any path prefix that a proxy adds.

export interface Route {
  path: string[];
  query: URLSearchParams;
}

type Query = Record<string, string | string[] | null | undefined>;

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function current(): Route {
  const [, path = "", query = ""] = /^#?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { path: path.split("/").filter(Boolean).map(decode), query: new URLSearchParams(query) };
}

/** The address of a page. `changes` are made to a copy of `base`; an empty one removes its parameter. */
export function href(path: string[], changes: Query = {}, base?: URLSearchParams): string {
  const query = new URLSearchParams(base);
  for (const [name, values] of Object.entries(changes)) {
    query.delete(name);
    for (const value of [values].flat()) if (value) query.append(name, value);
  }
  return `#/${path.map(encodeURIComponent).join("/")}${query.size > 0 ? `?${query.toString()}` : ""}`;
}

export const runHref = (id: string, query?: Query): string => href(["runs", id], query);

/** The present address with some parameters changed. */
export function here(changes: Query): string {
  const { path, query } = current();
  return href(path, changes, query);
}

export function go(address: string): void {
  location.hash = address;
}

export function useRoute(): Route {
  const [route, setRoute] = useState(current);
  useEffect(() => {
    const update = (): void => setRoute(current());
    addEventListener("hashchange", update);
    if (href(route.path, {}, route.query) !== here({})) update();
    return () => removeEventListener("hashchange", update);
  }, []);
  return route;
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Satay Studio`;
  }, [title]);
}
