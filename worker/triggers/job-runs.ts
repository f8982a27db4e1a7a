// What each scheduled job last started and published, so that its runs neither overlap nor pile up pull requests.
import type { Checked } from "../../schema/swarm/plan.ts";
import { destinationOf } from "../../schema/swarm/source.ts";
import type { SwarmOverview } from "../../schema/swarm/swarm.ts";
import type { Env } from "../env.ts";
import { findOverview } from "../swarm/access.ts";
import type { Published } from "./offer.ts";
import { type Job, jobKey } from "./timetable.ts";

interface LastRun {
  swarm: string;
  /** The last branch that the runs before this one published. */
  published: Published | null;
}

const busy = (swarm: string): Checked<never> => ({
  ok: false,
  detail: `Skipped: the swarm ${swarm} of an earlier tick is still running`,
});

function publishedBy({ branch, source }: SwarmOverview): Published | null {
  const base = destinationOf(source)?.target.pull_request?.base;
  return branch && base ? { branch, base } : null;
}

export class JobRuns {
  constructor(
    private readonly env: Env,
    private readonly kv: SyncKvStorage,
  ) {}

  /**
   * Makes `swarm` the job's run, unless the last one goes on. Gives the branch that the job last published.
   * `isStarting` tells of a swarm that does not exist yet, but is being made. Safe to repeat.
   */
  async claim(job: Job, swarm: string, isStarting: (swarm: string) => boolean): Promise<Checked<Published | null>> {
    const key = `job:${jobKey(job)}`;
    const last = this.kv.get<LastRun>(key);
    if (last?.swarm === swarm) return { ok: true, value: last.published };
    if (last && isStarting(last.swarm)) return busy(last.swarm);
    const earlier = last && (await findOverview(this.env, last.swarm));
    if (earlier?.status === "running") return busy(earlier.id);
    // Ticks that waited out an outage are tried side by side, and another may have come first.
    const isOvertaken = this.kv.get<LastRun>(key)?.swarm !== last?.swarm;
    if (isOvertaken) return this.claim(job, swarm, isStarting);
    const published = (earlier && publishedBy(earlier)) ?? last?.published ?? null;
    this.kv.put<LastRun>(key, { swarm, published });
    return { ok: true, value: published };
  }
}
