// What `swarmdex agents` and `swarmdex skills` share: their options, and how they show a layer.

import type { Command } from "commander";
import type { Client, Layers } from "../../client/client.ts";
import { type ListedSkill, selectionOf } from "../../schema/catalog/catalog.ts";
import { findUnknownLayers } from "../../schema/catalog/unknown-layers.ts";
import { parseCount } from "../flag-values.ts";
import { readPages } from "../pages.ts";
import { say } from "../terminal.ts";
import { parseLayer } from "./layer.ts";

export interface ListOptions {
  layer?: string;
  user?: string;
  project?: string;
  limit?: number;
}

const MATCHES_SHOWN = 10;

export function withListOptions(command: Command): Command {
  return command
    .option(
      "--layer <layer>",
      "read this layer with those that all share: user:NAME is --user NAME, and project:NAME is --project NAME",
    )
    .option("--user <name>", "the user layer to read (default: the one named default)")
    .option("--project <name>", "the project layer to read (default: the one named default)")
    .option("--limit <count>", `how many to list (default: all, or ${MATCHES_SHOWN} matches)`, parseCount);
}

export function searchFor(
  q: string,
  options: ListOptions,
): { query: { q?: string; user?: string; project?: string }; limit: number } {
  const selected = selectionOf(parseLayer(options.layer ?? "managed"));
  const query = {
    q: q || undefined,
    user: (options.user ?? selected.user) || undefined,
    project: (options.project ?? selected.project) || undefined,
  };
  return { query, limit: options.limit ?? (q ? MATCHES_SHOWN : Number.POSITIVE_INFINITY) };
}

/** As `readPages`, but all pages are of the first one's version, so a deploy in between mixes nothing. */
export function readCatalog<Page extends { version: string; next_cursor: string | null }, Item>(
  limit: number,
  read: (page: { limit: number; cursor?: string; version?: string }) => Promise<Page>,
  itemsOf: (page: Page) => Item[],
): Promise<{ items: Item[]; last: Page }> {
  let version: string | undefined;
  async function readSameVersion(query: { limit: number; cursor?: string }): Promise<Page> {
    const page = await read({ ...query, version });
    version = page.version;
    return page;
  }
  return readPages(limit, readSameVersion, itemsOf);
}

/** No error, since the list is what a swarm with these layers gets, and most users have no layer of their own. */
export async function sayUnknownLayers(client: Client, chosen: Layers): Promise<void> {
  // The list of layers needs the database. The catalog is served without it.
  const unknown = await findUnknownLayers(chosen, () => client.layers()).catch(() => []);
  for (const { message } of unknown) say(`${message}, so only the other layers are listed`);
}

export function describeLayer({ source_type, shadows }: Pick<ListedSkill, "source_type" | "shadows">): string {
  const hidden = shadows.map((each) => each.source_type).join(", ");
  return hidden ? `${source_type} (shadows ${hidden})` : source_type;
}
