import type { Client } from "../../client/client.ts";
import { readPages } from "../pages.ts";
import type { Swarms } from "./swarms.ts";

export function swarmsOn(client: Client): Swarms {
  return {
    reach: (id, _purpose, use) => use({ client, id, isLocal: false, isAttended: () => true, work: async () => {} }),
    async list(filter, limit) {
      const { items, last } = await readPages(
        limit,
        (page) => client.swarms({ ...filter, ...page }),
        (page) => page.swarms,
      );
      return { swarms: items, next_cursor: last.next_cursor };
    },
    spend: (days) => client.spend({ days }),
  };
}
