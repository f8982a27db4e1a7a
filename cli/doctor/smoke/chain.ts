// The smoke test's swarm: a long chain of commands, on a runner that is started for it alone.
import path from "node:path";
import { ApiError } from "../../../client/errors.ts";
import { startRunner } from "../../../runner/index.ts";
import type { Runner } from "../../../runner/options.ts";
import { COMMAND_EXECUTOR } from "../../../schema/runner/protocol.ts";
import type { PlanInput } from "../../../schema/swarm/plan.ts";
import type { SwarmOverview } from "../../../schema/swarm/swarm.ts";
import { type Finding, ok, warning } from "../finding.ts";
import { SCRATCH_NAME, type Scratch } from "./scratch.ts";

/**
 * Cloudflare refuses a call that is nested 16 or 32 deep. Each link has the swarm and its pool call each other, so
 * if those calls add up, this many links pass either limit.
 */
const LINKS = 64;
const STALL_MS = 90_000;
const SLOW_LINK_MS = 5000;
/** Short, since an interrupt is noticed only between two requests. */
const POLL_SECONDS = 1;

export const CHAIN_FIX =
  'Look for "Subrequest depth limit exceeded" and other errors in the Worker\'s log, and report what you find';

/** The label keeps the chain from the runner of another smoke test. */
function planOf(label: string): PlanInput {
  const subtasks = Array.from({ length: LINKS }, (_, index) => ({
    id: `link-${index + 1}`,
    run: "true",
    labels: [label],
    dependencies: index === 0 ? [] : [`link-${index}`],
  }));
  return { name: "Smoke test", pool: SCRATCH_NAME, subtasks };
}

export async function runChain(scratch: Scratch): Promise<Finding> {
  const { client, cleanups } = scratch;
  const name = `smoke-${scratch.id}`;
  const { id } = await client.submit(planOf(name));
  const cancel = async (): Promise<void> => {
    if ((await client.overview(id)).status === "running") await client.cancel(id);
  };
  cleanups.push({ leftover: `The swarm ${id} may still be running`, run: cancel });

  let lastLogLine = "nothing";
  const runner = await startRunner({
    serverUrl: client.url,
    token: client.token,
    name,
    pool: SCRATCH_NAME,
    labels: [name],
    onlySwarm: id,
    dir: path.join(scratch.dir, "runner"),
    repos: [],
    executors: [COMMAND_EXECUTOR],
    capacity: 1,
    log(line) {
      lastLogLine = line;
    },
  });
  cleanups.push({ leftover: `The runner ${name} may still be listed`, run: () => remove(scratch, runner, name) });

  const swarm = await follow(scratch, id, runner);
  if (swarm.status === "completed") return describeChain(swarm);
  const stuck = swarm.subtasks.find(({ status }) => status !== "completed");
  const state = swarm.status === "running" ? `made no progress for ${STALL_MS / 1000} s` : `is ${swarm.status}`;
  const reason = stuck?.reason ?? swarm.reason ?? "no reason is given";
  throw new Error(`The swarm ${id} ${state} at ${stuck?.id} of ${LINKS}: ${reason}. The runner said: ${lastLogLine}`);
}

async function remove({ client }: Scratch, runner: Runner, name: string): Promise<void> {
  await runner.stop();
  await client.removeRunner(`${SCRATCH_NAME}.${name}`).catch((error: unknown) => {
    // A runner that stops in good order removes itself.
    if (!(error instanceof ApiError && error.code === "unknown_runner")) throw error;
  });
}

/** The swarm once it has ended or stalled. Throws if the server refuses the runner. */
async function follow({ client, interrupted }: Scratch, id: string, runner: Runner): Promise<SwarmOverview> {
  const refused = runner.closed.then(() => Promise.reject(new Error("The runner ended before the swarm did")));
  let progress = { links: 0, at: Date.now() };
  for (;;) {
    const swarm = await Promise.race([client.overview(id, POLL_SECONDS), refused]);
    interrupted.throwIfAborted();
    const links = swarm.subtasks.filter(({ status }) => status === "completed").length;
    if (links > progress.links) progress = { links, at: Date.now() };
    if (swarm.status !== "running" || Date.now() - progress.at > STALL_MS) return swarm;
  }
}

/** A call that Cloudflare refuses is made again later, so the limit may show only as a pause between two links. */
function describeChain({ id, subtasks }: SwarmOverview): Finding {
  const ends = subtasks.flatMap(({ completed_at }) => (completed_at ? [Date.parse(completed_at)] : []));
  const gaps = ends.slice(1).map((end, index) => end - (ends[index] ?? end));
  const median = gaps.toSorted((a, b) => a - b)[Math.floor(gaps.length / 2)];
  const slowest = Math.max(...gaps);
  const detail = `${LINKS} subtasks ran in a row as ${id}. The median took ${median} ms, and the slowest ${slowest} ms`;
  return slowest > SLOW_LINK_MS ? warning("chain", detail, CHAIN_FIX) : ok("chain", detail);
}
