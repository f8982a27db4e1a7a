// Keeps one model's work from a runner that cannot run it, and ends that work if no runner can.
import type { AttemptResult } from "../../../schema/runner/protocol.ts";
import { isEdge, registered } from "./edge.ts";
import { leaseOf } from "./leases.ts";
import { canServe, isSilent, pauseOfModel } from "./matching.ts";
import { type Lease, type ModelPause, type PoolContext, type Runner, updateRunner } from "./state.ts";

/** Past this the oldest pause ends early, so that a runner's row stays small. */
const MOST_MODEL_PAUSES = 32;

/** The edge has one provider, and a swarm that 0.1.0 began names no model. Their pauses hold for all work. */
export function isPauseOfOneModel(runner: Runner, { need }: Lease, { pause_model }: AttemptResult): boolean {
  return !isEdge(runner) && pause_model !== null && pause_model === need?.model;
}

/** Of two pauses for one model, the one that ends later holds. */
export function pauseModel({ pool }: PoolContext, runner: Runner, pause: ModelPause): void {
  if (pause.until < (pauseOfModel(runner, pause.model)?.until ?? 0)) return;
  const others = (runner.model_pauses ?? []).filter(({ model }) => model !== pause.model);
  updateRunner(pool, runner, { model_pauses: [...others, pause].slice(-MOST_MODEL_PAUSES) });
}

/** Done at each report, so it needs no alarm. A runner that does not report gets no work anyway. */
export function endModelPauses({ pool, now }: PoolContext, runner: Runner): void {
  const pauses = runner.model_pauses ?? [];
  if (pauses.every(({ until }) => until > now)) return;
  updateRunner(pool, runner, { model_pauses: pauses.filter(({ until }) => until > now) });
}

/**
 * Whether the runner lacks the model, and no other could take the work, even later. That runner is not paused: it goes
 * on getting the model's work, so that a misspelt name fails each subtask at once.
 */
export function isLastToLackModel(context: PoolContext, runner: Runner, lease: Lease, result: AttemptResult): boolean {
  if (result.success || !result.lacks_model) return false;
  if (!lease.need || !isPauseOfOneModel(runner, lease, result)) return true;
  const { model, ...need } = lease.need;
  const mayHaveIt = (other: Runner): boolean =>
    !other.draining && !isSilent(context, other) && canServe(other, need) && !pauseOfModel(other, model)?.is_missing;
  return !registered(context.pool).some((other) => other !== runner && mayHaveIt(other));
}

/** The result as its swarm is to hear it. A model that nobody has is the work's fault. */
export function withModelVerdict(context: PoolContext, runnerId: string, result: AttemptResult): AttemptResult {
  const runner = context.pool.runners.get(runnerId);
  const lease = leaseOf(context.pool, runnerId, result.attempt_id);
  if (!runner || !lease || !isLastToLackModel(context, runner, lease, result)) return result;
  const cause = `No runner that could take this has the model ${result.pause_model}`;
  const error = `${cause}. Check the agent's \`model\` and the runners' --model. ${result.error ?? ""}`.trim();
  return { ...result, error, pause_seconds: null, pause_model: null, retryable: false };
}
