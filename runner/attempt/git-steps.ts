// The steps around a swarm's subtasks: find its base commit, merge and verify its work, and publish the branch.
import { branchRef } from "../../schema/git.ts";
import { listSome, messageOf } from "../../schema/text.ts";
import {
  BranchMovedError,
  CannotPublishError,
  ConflictError,
  TransientError,
  UnreachableHostError,
} from "../failure.ts";
import type { Clone } from "../git/clone.ts";
import { readDiff } from "../git/diff.ts";
import { squash, withInertMessages } from "../git/history.ts";
import { mergeCommits } from "../git/merge.ts";
import { pushNewBranch } from "../git/new-branch.ts";
import { refuseAmbiguousRef } from "../git/remote-refs.ts";
import { refuseSecrets } from "../git/secret-search.ts";
import { watchTrackedFiles } from "../git/tracked-files.ts";
import { runShell } from "../process/shell.ts";
import { type Attempt, type AttemptOutcome, failed, fetchInputs, workspaceOf } from "./attempt.ts";
import { mergeSubject, squashMessage } from "./commit-message.ts";
import { copyFilesIn, prepareExecution, requireCommandExecutor, runInTime } from "./execution.ts";
import { requirePublishable } from "./publish-check.ts";
import { openWorktree } from "./set-up-worktree.ts";

/** Pins the base under the swarm's refs, so that other runners find it even after a forced push to its branch. */
export async function resolveBase(attempt: Attempt): Promise<AttemptOutcome> {
  const { url, ref, push_ref, publish } = workspaceOf(attempt);
  const clone = await attempt.resources.repositories.open(url).catch(doubtAddress);
  const remoteRefs = await clone.remoteRefs.read(workspaceOf(attempt), attempt.signal, { fresh: true });
  if (ref) await refuseAmbiguousRef(clone, remoteRefs, ref);
  const tip = await requireRef(attempt, clone, ref);
  const catchUp = publish?.catch_up;
  if (catchUp) await refuseAmbiguousRef(clone, remoteRefs, catchUp);
  const commit = catchUp ? await mergeIntoBranch(attempt, clone, tip, catchUp) : tip;
  await clone.lfs.acceptBase(commit);
  const resolved = {
    success: true,
    commit,
    result: `${ref ?? "HEAD"}${catchUp ? ` with ${catchUp}` : ""} is ${commit}`,
  };
  if (publish?.check) {
    await requirePublishable(attempt, clone, commit, push_ref);
    return { ...resolved, ref: push_ref };
  }
  try {
    await clone.remote.push(commit, push_ref);
    return { ...resolved, ref: push_ref };
  } catch (error) {
    // A merge that was made here cannot be fetched from anywhere else.
    if (error instanceof TransientError || catchUp) throw error;
    // A swarm that only reads must work with credentials that only read.
    attempt.log(`The base is not pinned: ${messageOf(error)}\n`);
    return resolved;
  }
}

/** Only a first clone calls the host. Nothing has shown yet that the address is right, so it is not waited for. */
function doubtAddress(error: unknown): never {
  if (!(error instanceof UnreachableHostError)) throw error;
  throw new TransientError(`This runner has never reached the repository, so check its address. ${error.message}`);
}

async function requireRef(attempt: Attempt, clone: Clone, ref: string | null): Promise<string> {
  const commit = await clone.fetchRef(ref ?? "HEAD", attempt.signal);
  if (commit) return commit;
  const missing = ref ? `no branch, tag or commit "${ref}"` : "no default branch: name one in `repo.ref`";
  throw new Error(`The repository ${workspaceOf(attempt).url} has ${missing}`);
}

/** The branch's `tip` with today's code of `ref`. The branch gets this merge only with work that is published. */
async function mergeIntoBranch(attempt: Attempt, clone: Clone, tip: string, ref: string): Promise<string> {
  const branch = workspaceOf(attempt).publish?.branch;
  const name = ref === "HEAD" ? "the default branch" : ref;
  const commits = [await requireRef(attempt, clone, ref)];
  try {
    return await mergeCommits(clone, { base: tip, commits, sources: [], subject: `Merge ${name} into ${branch}` });
  } catch (error) {
    if (!(error instanceof ConflictError)) throw error;
    const files = listSome(error.conflict.files, 50);
    const remedy = "Settle that on the branch, or close its pull request so that the next run starts afresh";
    throw new CannotPublishError(`${branch} conflicts with ${name} in ${files}. ${remedy}`);
  }
}

export async function integrate(attempt: Attempt): Promise<AttemptOutcome> {
  const { verify, push_ref } = workspaceOf(attempt);
  if (verify) requireCommandExecutor(attempt, "verify");
  const subject = mergeSubject(attempt.assignment);
  const { clone, plan } = await fetchInputs(attempt, subject);
  const merged = await mergeCommits(clone, plan);
  const changed_files = await clone.changedFiles(plan.base, merged);
  const commit = changed_files.length > 0 ? await makeHistory(attempt, clone, plan.base, merged) : null;
  if (commit) {
    await refuseSecrets(clone, [commit], [plan.base, ...plan.commits]);
    await clone.remote.push(commit, push_ref);
  }

  const verified: AttemptOutcome = verify
    ? await runVerify(attempt, clone, commit ?? merged, verify, changed_files).catch(failed)
    : { success: true };
  const diffstat = commit ? await clone.diffstat(plan.base, commit) : "";
  const result = [verified.result?.trimEnd(), diffstat].filter(Boolean).join("\n\n");
  const diff = commit && (await readDiff(clone, plan.base, commit));
  return { ...verified, result, diff, commit, ref: commit ? push_ref : null, changed_files };
}

/** It is made before `verify`, so that the verified commit is the one that is published. */
function makeHistory(attempt: Attempt, clone: Clone, base: string, tip: string): Promise<string> {
  const { assignment, signal } = attempt;
  const range = { clone, swarmId: assignment.swarm_id, base, tip, signal };
  if (workspaceOf(attempt).publish?.history !== "squash") return withInertMessages(range);
  return squash(range, (messages) => clone.secrets.maskCredentials(squashMessage(assignment, messages)));
}

function describeRewrite(script: string, files: readonly string[]): string {
  const remedy = "Commit what it writes, or have it leave tracked files alone";
  return `${script} rewrote ${listSome(files, 50)}, so the files that are checked are not those to publish. ${remedy}`;
}

async function runVerify(
  attempt: Attempt,
  clone: Clone,
  commit: string,
  verify: string,
  changedFiles: readonly string[],
): Promise<AttemptOutcome> {
  const { worktree, setUp, remove } = await openWorktree(attempt, clone, commit);
  attempt.onCleanUp(remove);
  // With nothing to publish, no write can make the branch differ from what passed.
  const rewrittenFiles = changedFiles.length > 0 ? await watchTrackedFiles(worktree) : async () => [];
  const execution = await prepareExecution(attempt, { kind: "worktree", worktree });
  await copyFilesIn(attempt, worktree.directory);
  await setUp(execution);
  const bySetup = new Set(workspaceOf(attempt).setup ? await rewrittenFiles() : []);
  // A set-up may adapt other files to the machine, as it would on the base commit. It may not correct the work.
  const corrected = changedFiles.filter((file) => bySetup.has(file));
  if (corrected.length > 0)
    return { success: false, error: describeRewrite("Setup", corrected), fault: "setup_rewrote" };
  return runInTime(attempt, "Verify", async (signal) => {
    const { tail, failure } = await runShell("verify", verify, { ...execution, signal });
    // What it printed starts on a line of its own, which leaves the first line fit for a headline.
    const error = failure && `Verify failed: it ${failure.replace(": ", ":\n")}`;
    if (error) return { success: false, result: tail, error, fault: "verify" };
    const byVerify = (await rewrittenFiles()).filter((file) => !bySetup.has(file));
    if (byVerify.length === 0) return { success: true, result: tail };
    return { success: false, result: tail, error: describeRewrite("Verify", byVerify), fault: "verify" };
  });
}

export async function publish(attempt: Attempt): Promise<AttemptOutcome> {
  const { branch, merge, publish: settings } = workspaceOf(attempt);
  const [commit] = merge;
  if (!branch || !commit) throw new Error("A publish step needs a branch and a commit");
  const { clone, plan } = await fetchInputs(attempt, "");
  let published = branch;
  if (settings?.new_branch) published = await pushNewBranch(clone, branch, commit, attempt.signal);
  else await fastForward(clone, branch, commit, attempt.signal);
  const ref = branchRef(published);
  return { success: true, commit, ref, result: await clone.diffstat(plan.base, commit) };
}

/** Makes the remote's branch hold `commit`, and never takes a commit off it. */
async function fastForward(clone: Clone, branch: string, commit: string, signal: AbortSignal): Promise<void> {
  const ref = branchRef(branch);
  let tip = await clone.fetchRef(ref, signal);
  for (;;) {
    if (tip && (await clone.isAncestor(commit, tip))) return;
    if (tip && !(await clone.isAncestor(tip, commit))) {
      throw new BranchMovedError(
        `The branch ${branch} has commits that the merge ${commit} lacks, so it was left as it is`,
      );
    }
    try {
      await clone.remote.push(commit, ref, { mustBeNew: tip === null });
      return;
    } catch (error) {
      // Hosts word a lost race in many ways, so the branch itself is asked whether someone pushed in between.
      const tipNow = await clone.fetchRef(ref, signal);
      if (tipNow === tip) throw error;
      tip = tipNow;
    }
  }
}
