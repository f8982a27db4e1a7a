// Between deploys, looks at the branch now and then, since a forge does not send a lost webhook again.
import type { Env } from "../env.ts";
import { ForgeError } from "../forge/error.ts";
import { type Pace, pause } from "../forge/report/pace.ts";
import { logError } from "../log.ts";
import { readSettings } from "../settings.ts";
import type { Job } from "./state.ts";
import type { Work } from "./work.ts";

/** The branch's job until its next look. It keeps the commit that it read last. */
export function watching(env: Env, job: Job): Job {
  const due_at = Date.now() + readSettings(env).SWARMDEX_SOURCE_POLL_SECONDS * 1000;
  return { ...job, step: { name: "watch" }, tries: 0, replace: false, due_at };
}

/** Only a new commit counts, so a look undoes neither a rollback nor a deploy by hand. */
export async function hasBranchMoved({ job, connection, repository }: Work, pace: Pace): Promise<boolean> {
  try {
    const head = await repository.headOf(connection.branch);
    return head !== null && head !== job.commit;
  } catch (error) {
    // No deploy has failed, so the layer's report stays as it is.
    logError("source_poll_failed", error, { layer: job.layer });
    if (error instanceof ForgeError && error.retryAt !== null) pause(pace, error.retryAt, Date.now());
    return false;
  }
}
