import { expect, test } from "vitest";
import { readCatalog } from "../../cli/catalog/listing.ts";
import { readPages } from "../../cli/pages.ts";

/** A list of the numbers below `total`, which a deploy gives a new version after each read. */
function list(total) {
  const queries = [];
  async function read(query) {
    queries.push(query);
    const start = Number(query.cursor ?? 0);
    const end = Math.min(start + query.limit, total);
    const numbers = Array.from({ length: end - start }, (_, index) => start + index);
    return { numbers, version: query.version ?? `v${queries.length}`, next_cursor: end < total ? String(end) : null };
  }
  return { read, queries };
}

test("a limit above one page is read in pages, and the cursor says that there is more", async () => {
  const { read, queries } = list(3000);
  const { items, last } = await readPages(1500, read, (page) => page.numbers);
  expect(queries.map(({ limit }) => limit)).toEqual([1000, 500]);
  expect([items.length, items.at(-1), last.next_cursor]).toEqual([1500, 1499, "1500"]);
});

test("every page of the catalog is of the first page's version", async () => {
  const { read, queries } = list(2500);
  const { items, last } = await readCatalog(Number.POSITIVE_INFINITY, read, (page) => page.numbers);
  expect(queries.map(({ version }) => version)).toEqual([undefined, "v1", "v1"]);
  expect([items.length, last.next_cursor]).toEqual([2500, null]);
});
