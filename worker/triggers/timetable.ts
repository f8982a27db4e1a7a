// When each template with a schedule is next due, in every project.
import { DEFAULT_LAYER_NAME } from "../../schema/catalog/catalog.ts";
import { nextTick, type Schedule } from "../../schema/templates/schedule.ts";
import { listTriggerable } from "../catalog/find-template.ts";
import { deployedProjects } from "../catalog/pointers.ts";
import { earliest } from "../durable/alarm.ts";
import type { Env } from "../env.ts";

/** A template in the project for which its schedule fires. */
export interface Job {
  project: string;
  template: string;
}

interface ScheduledJob extends Job {
  crons: Schedule[];
}

interface Entry extends ScheduledJob {
  next_at: number | null;
}

interface Stored {
  schedules: Entry[];
  /** When to read the catalog again, in case word of a deploy was lost. */
  check_at: number | null;
}

const KEY = "timetable";

export const jobKey = ({ project, template }: Job): string => JSON.stringify([project, template]);

const firstTick = (crons: Schedule[], after: number): number | null =>
  earliest(...crons.map((cron) => nextTick(cron, after)));

/** Every project sees the templates of `managed`, but their schedules fire once, for the default project. */
export async function listScheduledJobs(env: Env): Promise<ScheduledJob[]> {
  const jobs: ScheduledJob[] = [];
  for (const project of new Set([DEFAULT_LAYER_NAME, ...(await deployedProjects(env))])) {
    for (const { name, layer, template } of await listTriggerable(env, project)) {
      const firesHere = layer !== "managed" || project === DEFAULT_LAYER_NAME;
      if (firesHere && template.on.schedule) jobs.push({ project, template: name, crons: template.on.schedule });
    }
  }
  return jobs;
}

export class Timetable {
  readonly #stored: Stored;

  constructor(private readonly kv: SyncKvStorage) {
    this.#stored = kv.get<Stored>(KEY) ?? { schedules: [], check_at: null };
    // Format 1 held only the default project's schedules, and did not name it.
    for (const entry of this.#stored.schedules) entry.project ??= DEFAULT_LAYER_NAME;
  }

  get checkAt(): number | null {
    return this.#stored.check_at;
  }

  set checkAt(time: number | null) {
    this.#stored.check_at = time;
    this.kv.put(KEY, this.#stored);
  }

  get wakeAt(): number | null {
    return this.#stored.schedules.reduce((soonest, { next_at }) => earliest(soonest, next_at), this.checkAt);
  }

  /** A schedule that has not changed keeps its next tick, which may be due at this moment. */
  replace(wanted: ScheduledJob[], now: number): void {
    const known = new Map(this.#stored.schedules.map((each) => [jobKey(each), each]));
    this.#stored.schedules = wanted.map((job) => {
      const old = known.get(jobKey(job));
      const isSame = old && JSON.stringify(old.crons) === JSON.stringify(job.crons);
      return isSame ? old : { ...job, next_at: firstTick(job.crons, now) };
    });
    this.kv.put(KEY, this.#stored);
  }

  due(now: number): (Job & { tick: number })[] {
    return this.#stored.schedules.flatMap(({ project, template, next_at }) =>
      next_at !== null && next_at <= now ? [{ project, template, tick: next_at }] : [],
    );
  }

  /** Counts from now, so that all the ticks missed in an outage make one start. */
  advance({ project, template }: Job, now: number): void {
    const entry = this.#stored.schedules.find((each) => each.project === project && each.template === template);
    if (entry) entry.next_at = firstTick(entry.crons, now);
    this.kv.put(KEY, this.#stored);
  }
}
