// What a runner is sent for an attempt.
import { attemptRef, branchRef } from "../../schema/git.ts";
import { LIMITS } from "../../schema/limits.ts";
import {
  type Assignment,
  type MergeSource,
  SETUP_TIMEOUT_SECONDS,
  type Workspace,
} from "../../schema/runner/protocol.ts";
import { hasSkillFiles, SKILL_FILES_TIMEOUT_SECONDS } from "../../schema/runner/skill-folders.ts";
import type { SubTask } from "../../schema/swarm/subtask.ts";
import { cutText } from "../../schema/text.ts";
import { attemptId } from "../exchange.ts";
import { brieferFor } from "./briefing.ts";
import { IncompleteInputError } from "./cut-input.ts";
import { filledInstruction, type SpecFiller, specFillerFor } from "./filled-spec.ts";
import { asReview, withEarlierWork } from "./round-texts.ts";
import type { HeldAttempt } from "./rules/attempt-log.ts";
import { headsBehind, startingPoints } from "./rules/heads.ts";
import { effectiveSetup } from "./rules/new-tasks.ts";
import { catchUpRef, checksPublishing, needsNewBranch, targetBranch } from "./rules/publishing.ts";
import type { TaskSpec } from "./rules/records.ts";
import type { SwarmState, Task } from "./rules/state.ts";
import { acceptedCommit, agentOf } from "./rules/task-facts.ts";
import type { SwarmTexts } from "./storage/store.ts";
import { dependencyQuery, renderWhole } from "./view/subtask.ts";
import type { Outputs } from "./view/texts.ts";
import { withSpec } from "./view/texts.ts";

/** The runner keeps the real time limits. The pool's is later by what a runner may spend around the work itself. */
const STOPPING_SECONDS = 15;
const GIT_SECONDS = 900;

/** An assignment but for its agent, whose prompt has to be loaded. It may throw an `IncompleteInputError`. */
export type Drafter = (swarm: SwarmState, held: HeldAttempt) => Assignment;

/** Reads the specs of `tasks` together. */
export function drafterFor(tasks: Task[], texts: SwarmTexts): Drafter {
  const specOf = texts.specsOf(tasks);
  const fill = specFillerFor(texts);
  // Subtasks that are ready together mostly depend on the same ones.
  let last: { query: string; outputs: Outputs } | undefined;
  const draftAlone: Drafter = (swarm, held) => {
    const spec = fill(swarm, specOf(held.task));
    if (!spec.ok) throw new IncompleteInputError(`It was not run: ${spec.detail}`);
    const shown = withSpec(held.task, spec.value);
    const { tickets, maxBytes } = dependencyQuery(shown);
    const query = `${maxBytes} ${tickets}`;
    if (last?.query !== query) last = { query, outputs: texts.outputs(tickets, maxBytes) };
    const subtask = renderWhole(shown, last.outputs);
    if (held.task.node.role === "resolver") {
      subtask.context.metadata.instructions = instructionsOf(swarm, held.task.dependencies, texts, fill);
    }
    if (held.attempt.phase === "work") return draft(swarm, held, shown.spec, withEarlierWork(shown, subtask, texts));
    const review = asReview(shown, subtask, texts, swarm.config.needs[shown.state.need]?.edge ?? false);
    return draft(swarm, held, review, review);
  };
  const brief = brieferFor(texts, fill);
  return (swarm, held) => {
    const assignment = draftAlone(swarm, held);
    // Commands and git steps have no use for a briefing, and read no rows for one.
    if (agentOf(held.task, held.attempt.phase) === null) return assignment;
    return { ...assignment, briefing: brief(swarm, held.task) };
  };
}

function draft(swarm: SwarmState, { task, attempt }: HeldAttempt, spec: TaskSpec, subtask: SubTask): Assignment {
  const { header, config } = swarm;
  if (task.node.role !== "planner") subtask.context.parent_task ??= config.description;
  subtask.setup = effectiveSetup(spec, config.setup);
  const attempt_id = attemptId(header.id, attempt.ticket);
  return {
    kind: task.node.kind,
    attempt_id,
    swarm_id: header.id,
    swarm_name: header.name,
    attempt: attempt.number,
    confined: header.confined && (task.node.kind === "subtask" || spec.run !== null),
    round: task.state.round,
    phase: attempt.phase,
    max_cost_usd: attempt.share?.usd ?? null,
    max_tokens: attempt.share?.tokens ?? null,
    subtask,
    agent: null,
    briefing: null,
    workspace: workspaceOf(swarm, task, spec, attempt_id),
    timeout_seconds: spec.timeout_seconds,
  };
}

function instructionsOf(
  swarm: SwarmState,
  sides: readonly Task[],
  texts: SwarmTexts,
  fill: SpecFiller,
): Record<string, string> {
  const share = Math.floor(LIMITS.instructionBytes / sides.length);
  const specOf = texts.specsOf(sides);
  const instructionOf = (side: Task): string => cutText(filledInstruction(swarm, specOf(side), fill), share);
  return Object.fromEntries(sides.map((side) => [side.node.id, instructionOf(side)]));
}

function workspaceOf(swarm: SwarmState, task: Task, spec: TaskSpec, attempt: string): Workspace | null {
  const { header, config, progress, steps } = swarm;
  if (!header.repo) return null;
  const { kind, role } = task.node;
  const sources = startingPoints(swarm, task).flatMap((head) => sourceOf(header.id, head) ?? []);
  // A swarm goes back to its other steps after a try at publishing only to take in what was pushed to its branch.
  const followsBranch = kind !== "publish" && Boolean(steps.publish?.state.attempts);
  const { ref, branch } = header.repo;
  const startsFromBranch = followsBranch || (branch !== null && ref === branch);
  const setup = effectiveSetup(spec, config.setup);
  // The inputs of the swarm's set-up say nothing of what another command reads.
  const hasInputs = config.setup_inputs !== undefined && setup !== null && setup === config.setup;
  return {
    mode: spec.placement === "worktree" ? "worktree" : "shared",
    url: header.repo.url,
    ref: startsFromBranch ? branchRef(targetBranch(swarm)) : ref,
    base: progress.base,
    merge: sources.map((source) => source.commit),
    sources,
    start: startOf(swarm, task),
    push_ref: attemptRef(header.id, attempt),
    conflicts: role === "resolver" ? "keep" : "fail",
    setup,
    ...(hasInputs && { setup_inputs: config.setup_inputs }),
    verify: kind === "integrate" ? spec.run : null,
    branch: kind === "publish" ? targetBranch(swarm) : null,
    publish: {
      branch: targetBranch(swarm),
      new_branch: needsNewBranch(swarm),
      history: config.publish?.history ?? "merge",
      check: !task.state.review && checksPublishing(swarm, task, sources.length > 0),
      catch_up: catchUpRef(header),
    },
  };
}

/** Where the earlier work of `task` began. A runner of protocol 1 does not say, but the graph may. */
function startOf({ progress }: SwarmState, task: Task): string | null {
  const { work } = task.state;
  if (!work?.commit || task.node.kind !== "subtask") return null;
  if (work.start) return work.start;
  const [only, ...others] = headsBehind(task);
  if (!only) return progress.base;
  return others.length === 0 ? acceptedCommit(only) : null;
}

function sourceOf(swarmId: string, { node, state }: Task): MergeSource | null {
  const commit = state.work?.commit;
  if (!commit) return null;
  return { commit: commit.id, ref: attemptRef(swarmId, attemptId(swarmId, commit.ticket)), subtask: node.id };
}

export function limitMs({ timeout_seconds, subtask, workspace, agent }: Assignment): number {
  const around = STOPPING_SECONDS + (workspace ? GIT_SECONDS : 0) + (subtask.setup ? SETUP_TIMEOUT_SECONDS : 0);
  const check = subtask.check ? timeout_seconds + STOPPING_SECONDS : 0;
  const skills = hasSkillFiles(agent) ? SKILL_FILES_TIMEOUT_SECONDS : 0;
  return Math.ceil((timeout_seconds + check + around + skills) * 1000);
}
