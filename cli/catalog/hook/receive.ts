import { openSync } from "node:fs";
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { tryLock } from "fs-native-extensions";
import { describeDeploy, hasFailed } from "../../../formats/folder/report.ts";
import { explainError } from "../../client.ts";
import { print } from "../../terminal.ts";
import { UserError } from "../../user-error.ts";
import { deployDirectory } from "../deploy-directory.ts";
import { clientForPush } from "./credentials.ts";
import { type HookTarget, LOCK_FILE } from "./install.ts";

/** Git gives a line of `OLD NEW REF` for each ref that moved. Run by hand, with none, this deploys the branch. */
export async function receivePush(target: HookTarget): Promise<void> {
  const updates = process.stdin.isTTY ? "" : (await text(process.stdin)).trim();
  if (updates && !updates.split("\n").some((line) => line.endsWith(` refs/heads/${target.branch}`))) return;
  try {
    await deployBranch(target);
  } catch (error) {
    const retry =
      "The push itself is saved. To deploy it, push a new commit, or run hooks/post-receive in the repository";
    throw new UserError(`swarmdex did not deploy ${target.branch}: ${explainError(error)}\n${retry}`);
  }
}

async function deployBranch({ branch, path: folder, layer, strict }: HookTarget): Promise<void> {
  const { stdout: gitDir } = await execa`git rev-parse --absolute-git-dir`;
  await takeTurn(gitDir);
  // Read under the lock, and not from the hook's input: whichever hook runs last deploys the newest commit.
  const commit = await resolve(`refs/heads/${branch}^{commit}`);
  if (!commit) return print(`swarmdex: ${branch} is gone. ${layer} stays as it is.`);
  const label = `${folder} at ${commit.slice(0, 12)}`;
  const entry = await resolve(`${commit}:${folder === "." ? "" : folder}`);
  const tree = entry && (await resolve(`${entry}^{tree}`));
  if (!tree) throw new UserError(`There is no folder ${label}. ${layer} stays as it is`);
  const client = await clientForPush(gitDir);
  const scratch = await mkdtemp(path.join(tmpdir(), "swarmdex-push-"));
  try {
    const dir = path.join(scratch, "tree");
    await mkdir(dir);
    // Not `git archive`, which leaves out what is marked export-ignore.
    const env = { GIT_DIR: gitDir, GIT_WORK_TREE: dir, GIT_INDEX_FILE: path.join(scratch, "index") };
    await execa({ cwd: dir, env })`git read-tree --reset -u ${tree}`;
    print(`swarmdex: deploying ${label}`);
    const report = await deployDirectory(client, dir, { layer, strict, origin: { commit, label } });
    for (const line of describeDeploy(report)) print(line);
    if (report.withheld.some(({ code }) => code === "removes_most" || code === "rolled_back")) {
      print(
        `The push itself is saved. To deploy it, run in a checkout: swarmdex deploy ${folder} --layer ${layer} --replace`,
      );
    }
    if (hasFailed(report)) process.exitCode = 1;
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/** The kernel holds the lock until this process ends, so a killed hook blocks no other. */
async function takeTurn(gitDir: string): Promise<void> {
  const lock = openSync(path.join(gitDir, LOCK_FILE), "a");
  if (tryLock(lock)) return;
  print("swarmdex: waiting for the deploy of another push");
  while (!tryLock(lock)) await sleep(50);
}

async function resolve(revision: string): Promise<string | null> {
  return (await execa({ reject: false })`git rev-parse --quiet --verify ${revision}`).stdout || null;
}
