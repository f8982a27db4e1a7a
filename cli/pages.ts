// Reads a list that the server gives in pages.
import { LIMITS } from "../schema/limits.ts";

/** Up to `limit` items. `last` is the last page that was read, whose `next_cursor` says whether there are more. */
export async function readPages<Page extends { next_cursor: string | null }, Item>(
  limit: number,
  read: (page: { limit: number; cursor?: string }) => Promise<Page>,
  itemsOf: (page: Page) => Item[],
): Promise<{ items: Item[]; last: Page }> {
  const items: Item[] = [];
  let cursor: string | undefined;
  for (;;) {
    const last = await read({ limit: Math.min(limit - items.length, LIMITS.pageSize), cursor });
    items.push(...itemsOf(last));
    if (!last.next_cursor || items.length >= limit) return { items, last };
    cursor = last.next_cursor;
  }
}
