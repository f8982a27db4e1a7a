// Where local runs are kept: a folder for each repository, and in it one for each run.
import { createHash, randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { chmod, mkdir, readdir, realpath, writeFile } from "node:fs/promises";
import path from "node:path";
import { execa } from "execa";
import { messageOf } from "../../schema/text.ts";
import { stateHome } from "../state-home.ts";
import { UserError } from "../user-error.ts";

export const runsRoot = (): string => stateHome("local", "runs");
export const ledgerRoot = (): string => stateHome("local", "spend-v1");

/** What a run's folder holds. */
export function entriesOf(dir: string): Record<"record" | "lock" | "address" | "server" | "runner" | "copies", string> {
  return {
    record: path.join(dir, "run.json"),
    lock: path.join(dir, "lock"),
    address: path.join(dir, "address"),
    server: path.join(dir, "server"),
    runner: path.join(dir, "runner"),
    copies: path.join(dir, "copies"),
  };
}

/** The worktrees of a repository share one folder. So do all runs that were started outside any repository. */
export async function repositoryFolder(cwd: string): Promise<string> {
  const { failed, stdout } = await execa({ cwd, reject: false })`git rev-parse --git-common-dir`;
  if (failed) return path.join(runsRoot(), "none");
  const gitDir = await realpath(path.resolve(cwd, stdout));
  return path.join(runsRoot(), createHash("sha256").update(gitDir).digest("hex").slice(0, 12));
}

export async function makeRunFolder(cwd: string): Promise<string> {
  const root = stateHome("local");
  const dir = path.join(await repositoryFolder(cwd), randomBytes(6).toString("hex"));
  try {
    await mkdir(dir, { recursive: true, mode: 0o700 });
    await chmod(root, 0o700);
    // Some people keep their home in git.
    await writeFile(path.join(root, ".gitignore"), "*\n");
  } catch (error) {
    throw new UserError(`Cannot keep state in ${root}: ${messageOf(error)}. XDG_STATE_HOME names another place`);
  }
  return dir;
}

export async function foldersIn(parent: string): Promise<string[]> {
  if (!existsSync(parent)) return [];
  const entries = await readdir(parent, { withFileTypes: true });
  return entries.filter((entry) => entry.isDirectory()).map(({ name }) => path.join(parent, name));
}
