import type { Client } from "../../client/client.ts";
import { LIMITS } from "../../schema/limits.ts";
import type { SwarmPage } from "../../schema/swarm/swarm.ts";
import type { Swarms } from "./swarms.ts";

export function swarmsOn(client: Client): Swarms {
  return {
    reach: (id, _purpose, use) => use({ client, id, isLocal: false, isAttended: () => true, work: async () => {} }),
    async list(filter, limit) {
      const all: SwarmPage = { swarms: [], next_cursor: null };
      do {
        const size = Math.min(limit - all.swarms.length, LIMITS.pageSize);
        const page = await client.swarms({ ...filter, limit: size, cursor: all.next_cursor ?? undefined });
        all.swarms.push(...page.swarms);
        all.next_cursor = page.next_cursor;
      } while (all.next_cursor && all.swarms.length < limit);
      return all;
    },
    spend: (days) => client.spend({ days }),
  };
}
