// Which branch a swarm's work goes to, and what publishing asks of runners.

import { BRANCH_PREFIX } from "../../../schema/git.ts";
import { branchNamed, isNumberedFrom } from "../../../schema/swarm/publish.ts";
import { destinationOf } from "../../../schema/swarm/source.ts";
import type { TaskKind } from "../../../schema/swarm/swarm.ts";
import { isItem } from "./groups.ts";
import type { StoredSwarm, SwarmHeader, TaskRecord } from "./records.ts";
import type { SwarmState } from "./state.ts";
import { attemptOf } from "./task-facts.ts";

type Settings = Pick<StoredSwarm, "header" | "config">;

/** The branch that the swarm's work is to end on, unless its name is taken. */
export function targetBranch({ header, config }: Settings): string {
  const name = config.publish?.branch;
  return header.repo?.branch ?? (name ? branchNamed(name) : BRANCH_PREFIX + header.id);
}

/** Whether a branch that has the target's name is someone else's, so that this swarm's gets a number. */
export function needsNewBranch({ header, config }: Settings): boolean {
  return Boolean(config.publish?.branch) && !header.repo?.branch;
}

/** The branch that the completed `publish` step wrote. Only its runner knows which number was free. */
export function publishedBranch(swarm: Settings, step: TaskRecord): string {
  const target = targetBranch(swarm);
  const reported = attemptOf(step, step.state.work?.ticket)?.report?.ref?.replace(/^refs\/heads\//, "") ?? target;
  return needsNewBranch(swarm) && isNumberedFrom(target, reported) ? reported : target;
}

/** The ref that is merged into the base of a swarm which adds to its schedule's open pull request. */
export function catchUpRef({ source }: Pick<SwarmHeader, "source">): string | undefined {
  return destinationOf(source)?.target.pull_request?.catch_up;
}

/** A runner of protocol 1 would not catch up, would keep the whole history, or would add to another swarm's branch. */
export function needsPublishProtocol(swarm: Settings, kind: TaskKind): boolean {
  if (kind === "resolve") return catchUpRef(swarm.header) !== undefined;
  if (kind === "integrate") return swarm.config.publish?.history === "squash";
  return kind === "publish" && needsNewBranch(swarm);
}

function mayCommit({ node, state }: TaskRecord): boolean {
  return node.kind === "subtask" && state.placement === "worktree" && !node.read_only;
}

/**
 * Whether the attempt is to begin by finding out if the branch can be published. A swarm that only reads never does.
 * `resolve` does it if it can. The edge has no git, and a goal's subtasks are not known yet, so there it falls to the
 * first subtasks that may commit.
 */
export function checksPublishing(swarm: SwarmState, task: TaskRecord, buildsOnCommits: boolean): boolean {
  if (task.node.kind === "resolve") return swarm.tasks.some(mayCommit);
  if (!mayCommit(task) || buildsOnCommits) return false;
  // An item is placed as its group is.
  const { node } = (isItem(task) && swarm.tasks[task.node.group ?? -1]) || task;
  const wasAddedLater = node.group !== undefined || node.role !== undefined;
  return wasAddedLater || swarm.steps.resolve?.state.placement === "edge";
}
