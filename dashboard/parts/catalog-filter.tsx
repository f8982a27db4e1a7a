// The boxes above a list of agents, skills or templates, which choose its layers and search it.
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { findUnknownLayers } from "../../schema/catalog/unknown-layers.ts";
import { useResource } from "../resource.ts";
import { link, type Query } from "../route.ts";
import { useClient } from "../session.ts";
import { layersOf } from "./layers.tsx";

interface CatalogFilterProps {
  page: string;
  query: Query;
  searchable?: true;
  /** Loads the list again. Show with the same words leaves the address as it is, which loads nothing. */
  reload(): void;
}

export function CatalogFilter({ page, query, searchable, reload }: CatalogFilterProps): VNode {
  const client = useClient();
  const layers = layersOf(query);
  // Its failure is not shown: it needs the database, and the list is served without.
  const unknown = useResource(link(page, layers), () => findUnknownLayers(layers, () => client.layers()));
  const form = useRef<HTMLFormElement>(null);
  // A box that was typed in no longer follows its default, and Back changes only that.
  useLayoutEffect(() => form.current?.reset(), [query.q, query.project, query.user]);

  const show = (fields: FormData): void => {
    const typed = Array.from(fields, ([name, value]) => [name, String(value).trim()]);
    location.assign(link(page, Object.fromEntries(typed)));
    reload();
    unknown.refresh();
  };
  return (
    <>
      <search>
        <form
          ref={form}
          class="filters"
          onSubmit={(event) => {
            event.preventDefault();
            show(new FormData(event.currentTarget));
          }}
        >
          {searchable && (
            <label class="wide">
              Search
              <input type="search" name="q" defaultValue={query.q} placeholder="A task, such as: review a migration" />
            </label>
          )}
          <label>
            Project layer
            <input name="project" defaultValue={query.project} placeholder="default" autocapitalize="off" />
          </label>
          <label>
            User layer
            <input name="user" defaultValue={query.user} placeholder="default" autocapitalize="off" />
          </label>
          <button type="submit">Show</button>
        </form>
      </search>
      {unknown.value?.map(({ type, message }) => (
        <p key={type} class="notice pending" role="status">
          <span>{message}, so only the other layers are listed.</span>
          <a href={link("layers")}>All layers</a>
        </p>
      ))}
    </>
  );
}
