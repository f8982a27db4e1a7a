import { existsSync } from "node:fs";
import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { Git } from "../../runner/git/git.ts";
import { Remote } from "../../runner/git/remote.ts";
import { ATTEMPT_REF_PREFIX, attemptRef, branchRef, commitSchema, refSchema, repoKey } from "../../schema/git.ts";
import { findRepository } from "../../schema/repository-match.ts";
import { findCheckout, remoteUrls, repositoryUrl } from "../own-repository.ts";
import { withSwarm } from "../reach/find.ts";
import type { Reached } from "../reach/swarms.ts";
import { UserError } from "../user-error.ts";
import { chooseAttempt, findAttempts } from "./attempts.ts";

export interface CheckoutOptions {
  attempt?: number;
  dir?: string;
  repo?: string;
}

interface Work {
  ref: string;
  /** Where the ref is a branch, which may have moved on since. */
  commit?: string | null;
  /** The swarm's own ref to `commit`, which outlasts a branch that is deleted, rebased or made anew by another swarm. */
  mergeRef?: string | null;
  url?: string;
}

/** A clone of its own, and not a worktree, so that nothing done in it can reach the user's repository. */
export async function checkOutWork(
  target: string,
  task: string | undefined,
  options: CheckoutOptions,
): Promise<{ path: string; ref: string; commit: string }> {
  const work = await findWork(target, task, options.attempt);
  const wanted = [work.ref, work.mergeRef ?? work.ref].map(parseRef);
  const url = await repositoryUrl(options.repo ?? (await preferredUrl(work.url)));
  const here = new Git(process.cwd());
  const tips = await new Remote(here, url).list(wanted);
  const ref = wanted.find((each) => work.commit && tips.get(each) === work.commit) ?? work.ref;
  const tip = tips.get(ref);
  if (!tip) {
    const causes = "An attempt has none while it runs or if it changed nothing, and `swarmdex prune` removes old ones";
    throw new UserError(`${repoKey(url)} has no ${ref}. ${causes}`);
  }
  const commit = commitSchema.parse(work.commit ?? tip);
  if (options.dir && existsSync(options.dir)) throw new UserError(`${options.dir} exists already: name a new folder`);
  const dir = path.resolve(options.dir ?? (await mkdtemp(path.join(tmpdir(), "swarmdex-checkout-"))));
  await here.run(["clone", "--quiet", "--no-checkout", "--", url, dir]);
  const clone = new Git(dir, { GIT_LFS_SKIP_SMUDGE: "1" });
  await new Remote(clone, url).fetch([ref]);
  await clone.run(["checkout", "--quiet", "--detach", commit]);
  return { path: dir, ref, commit };
}

function parseRef(written: string): string {
  const ref = refSchema.safeParse(written).data;
  if (!ref) throw new UserError(`"${written}" is not a git ref`);
  return ref;
}

async function findWork(target: string, task: string | undefined, number: number | undefined): Promise<Work> {
  if (number !== undefined && task === undefined) throw new UserError("--attempt needs a subtask");
  if (target.startsWith(ATTEMPT_REF_PREFIX)) {
    if (task !== undefined) throw new UserError("A ref names one attempt already: leave the subtask out");
    return { ref: target };
  }
  return withSwarm(target, "read", (swarm) => findWorkOfSwarm(swarm, task, number));
}

async function findWorkOfSwarm(
  { client, id }: Reached,
  task: string | undefined,
  number: number | undefined,
): Promise<Work> {
  const { repo, branch, commit, steps, status } = await client.overview(id);
  if (!repo) throw new UserError(`Swarm ${id} has no repository, so there is nothing to check out`);
  if (task !== undefined) {
    const attempt = chooseAttempt(await findAttempts(client, id, task), task, number);
    // A lost attempt reports no ref, though its runner may have pushed one.
    return { url: repo.url, ref: attempt.ref ?? attemptRef(id, attempt.id) };
  }
  const mergeRef = steps.find(({ kind }) => kind === "integrate")?.ref;
  if (branch) return { url: repo.url, ref: branchRef(branch), commit, mergeRef };
  if (mergeRef) return { url: repo.url, ref: mergeRef };
  throw new UserError(
    `Swarm ${id} is ${status} and has no merge. Name a subtask: \`swarmdex status ${id}\` lists them`,
  );
}

/** The user's own spelling of the swarm's repository, ssh or https, is the one that they have credentials for. */
async function preferredUrl(url: string | undefined): Promise<string> {
  const checkout = await findCheckout();
  if (url === undefined) {
    if (!checkout) throw new UserError("Run this in the repository that has the ref, or name it with --repo");
    return checkout.root;
  }
  // Reversed, since the last that fits is chosen and the first remote is usually `origin`.
  const ownUrls = [...(await remoteUrls()).values()].reverse();
  return findRepository(ownUrls, url) ?? url;
}
