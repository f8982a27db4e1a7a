import { useLayoutEffect, useState } from "preact/hooks";

export type Query = Record<string, string | undefined>;

/** `#/swarms/ID?subtask=api`. Names go in the query, where any text is safe. */
export interface Route {
  page: string;
  id: string | undefined;
  query: Query;
}

export function link(path: string, query: Query = {}): string {
  const given = Object.entries(query).flatMap(([key, value]) => (value ? [[key, value]] : []));
  return `#/${path}${given.length > 0 ? `?${new URLSearchParams(given)}` : ""}`;
}

export function currentRoute(): Route {
  const [, path = "", search] = /^#\/([^?]*)(.*)$/s.exec(location.hash) ?? [];
  const [page, id] = path.split("/");
  return { page: page || "swarms", id: id || undefined, query: Object.fromEntries(new URLSearchParams(search)) };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  // A plain effect comes a frame later, and would miss a change in between.
  useLayoutEffect(() => {
    const update = (): void => setRoute(currentRoute());
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return route;
}
