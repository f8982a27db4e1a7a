// Finds out, before any work is paid for, what would stop a swarm from publishing its branch.
import { branchRef } from "../../schema/git.ts";
import { messageOf } from "../../schema/text.ts";
import { CannotPublishError, TransientError } from "../failure.ts";
import type { Clone } from "../git/clone.ts";
import { Git } from "../git/git.ts";
import { localFolderOf } from "../git/local-repository.ts";
import { listBranches } from "../git/remote-branches.ts";
import { type Attempt, workspaceOf } from "./attempt.ts";

const READERS_HINT = "If the swarm only reads, set `needs_worktree: false` on its subtasks";

/** Throws if the branch could not be published. The base is pushed to `probeRef`, as work will be. */
export async function requirePublishable(
  attempt: Attempt,
  clone: Clone,
  base: string,
  probeRef: string,
): Promise<void> {
  const { publish } = workspaceOf(attempt);
  if (!publish) return;
  const { branch, new_branch } = publish;
  const obstacle =
    (await findClash(clone, branch, new_branch, attempt.signal)) ??
    (new_branch ? null : await findCheckedOut(clone, branch)) ??
    (await findRefusal("No commit can be made", clone.commit(base, [base], "A trial"))) ??
    (await findRefusal("Pushes are refused", clone.remote.push(base, probeRef)));
  if (obstacle) throw new CannotPublishError(`${obstacle}. ${READERS_HINT}`);
}

/** For each clone, the swarm that last passed, so that a wide swarm does not ask once for every subtask. */
const lastPassed = new WeakMap<Clone, string>();

/** The check of a subtask, for a swarm whose `resolve` could not make it. */
export async function checkBeforeSubtask(attempt: Attempt, clone: Clone, base: string): Promise<void> {
  const { swarm_id } = attempt.assignment;
  const { publish, push_ref } = workspaceOf(attempt);
  if (!publish?.check || lastPassed.get(clone) === swarm_id) return;
  await requirePublishable(attempt, clone, base, `${push_ref}-base`);
  lastPassed.set(clone, swarm_id);
}

/** Git keeps refs as files in folders, so `a` and `a/b` cannot both exist. */
async function findClash(clone: Clone, branch: string, isNew: boolean, signal: AbortSignal): Promise<string | null> {
  const isAbove = (other: string): boolean => branch.startsWith(`${other}/`);
  // A new branch gets past one below it by taking a number.
  const isBelow = (other: string): boolean => !isNew && other.startsWith(`${branch}/`);
  const branches = await listBranches(clone, signal);
  const clash = [...branches.keys()].find((other) => isAbove(other) || isBelow(other));
  if (!clash) return null;
  return `Git cannot have ${branch} beside the repository's branch "${clash}". Rename or delete "${clash}"`;
}

/** A push must not change a branch under the person who has it checked out. */
async function findCheckedOut({ remote }: Clone, branch: string): Promise<string | null> {
  const folder = localFolderOf(remote.url);
  if (!folder) return null;
  const { stdout } = await new Git("/").ask(["-C", folder, "worktree", "list", "--porcelain", "-z"]);
  const worktrees = stdout.split("\0\0").map((record) => record.split("\0"));
  const [place] = worktrees.find((fields) => fields.includes(`branch ${branchRef(branch)}`)) ?? [];
  if (!place) return null;
  return `The branch ${branch} is checked out in ${place.replace(/^worktree /, "")}. Switch to another branch there`;
}

async function findRefusal(summary: string, trial: Promise<unknown>): Promise<string | null> {
  try {
    await trial;
    return null;
  } catch (error) {
    if (error instanceof TransientError) throw error;
    return `${summary}: ${messageOf(error)}`;
  }
}
