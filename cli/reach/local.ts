// The local runs of the repository that the command stands in, as if one server had them all.
import type { SwarmSummary } from "../../schema/swarm/swarm.ts";
import { hasOwner } from "../local/lock.ts";
import { openRun } from "../local/open.ts";
import { findRun, listRuns } from "../local/runs.ts";
import { sumLocalSpend } from "./local-spend.ts";
import type { SwarmFilter, Swarms } from "./swarms.ts";

function matches(swarm: SwarmSummary, { status, needs_person, q = "" }: SwarmFilter): boolean {
  if (status && swarm.status !== status) return false;
  if (needs_person && !swarm.needs_person) return false;
  const text = q.trim().toLowerCase();
  return [swarm.name, swarm.id, swarm.repo?.url].some((field) => field?.toLowerCase().includes(text));
}

export const localSwarms: Swarms = {
  async reach(given, purpose, use) {
    const found = await findRun(given);
    const run = await openRun(found, purpose);
    try {
      const { client } = run;
      const isAttended = (): boolean => hasOwner(found.dir);
      const swarm = { client, id: found.swarm.id, isLocal: true, isAttended, work: () => run.work() };
      return await run.whileUp(use(swarm));
    } finally {
      await run.close();
    }
  },

  async list(filter, limit) {
    const all = (await listRuns()).filter(({ swarm }) => matches(swarm, filter));
    const shown = all.slice(0, limit);
    const stopped = shown.filter(({ swarm, isLive }) => swarm.status === "running" && !swarm.needs_person && !isLive);
    return {
      swarms: shown.map(({ swarm }) => swarm),
      next_cursor: all[limit]?.swarm.id ?? null,
      stopped: stopped.map(({ swarm }) => swarm.id),
    };
  },

  spend: async (days) => sumLocalSpend(await listRuns(), days),
};
