// Reads a repository's own instructions for agents from a checkout. Nothing outside the checkout is read.
import { readdir, realpath, stat } from "node:fs/promises";
import path from "node:path";
import { text as readText } from "node:stream/consumers";
import {
  findGuides,
  GENERAL_GUIDE_BYTES,
  type GuideNames,
  type Guides,
  gatherGuides,
  unbannedPaths,
} from "../../schema/runner/guides.ts";
import { openPlainFile } from "../attempt-files.ts";
import type { Git } from "../git/git.ts";
import type { Worktree } from "../git/worktree.ts";

/** A byte order mark and one more byte, so that a file that is too long shows as such. */
const READ_BYTES = GENERAL_GUIDE_BYTES + 4;

/** Whether the bans on paths leave a file readable, however a ban spells its path. */
export function readablePaths(bans: readonly string[], checkout: string, home = ""): (file: string) => boolean {
  const isUnbanned = unbannedPaths(bans);
  return (file) =>
    [`./${path.relative(checkout, file)}`, `/${file}`, `~/${path.relative(home, file)}`].every(isUnbanned);
}

export async function readGuides(
  { directory, worktree }: { directory: string; worktree?: Worktree | undefined },
  names: GuideNames,
  mayRead: (file: string) => boolean = () => true,
): Promise<Guides> {
  const root = await realpath(directory);
  // A folder that is no worktree has no confined git, and `setup` may have put a repository's settings there.
  const tracked = worktree ? await trackedCandidates(worktree.git, names) : [];
  const topRules = names.rulesFolder ? await filesUnder(root, names.rulesFolder) : [];
  const found = findGuides([...names.files, ...topRules, ...tracked], names);
  return gatherGuides(found, {
    async locate(name) {
      const file = await realPathInside(root, name);
      return file && (await stat(file)).isFile() ? path.relative(root, file) : null;
    },
    async read(name) {
      const file = await openPlainFile(path.join(root, name), worktree?.isConfined ? [root] : undefined);
      return file ? readText(file.createReadStream({ end: READ_BYTES })) : "";
    },
    mayRead: (name) => mayRead(path.join(root, name)),
  });
}

/** Git is asked, since a walk would also find the instructions of whatever `setup` installed. */
async function trackedCandidates(git: Git, { files, rulesFolder }: GuideNames): Promise<string[]> {
  const globs = rulesFolder ? [...files, `${rulesFolder}/**`] : files;
  const pathspecs = globs.map((glob) => `:(glob)**/${glob}`);
  const { stdout } = await git.ask(["ls-files", "-z", "--", ...pathspecs]);
  return stdout.split("\0");
}

/** Follows links, which teams use to share rules, and enters each folder once. */
async function filesUnder(root: string, top: string): Promise<string[]> {
  const files: string[] = [];
  const entered = new Set<string>();
  const queue = [top];
  for (const name of queue) {
    const real = await realPathInside(root, name);
    if (!real || entered.has(real)) continue;
    if ((await stat(real)).isDirectory()) {
      entered.add(real);
      for (const entry of await readdir(real)) queue.push(`${name}/${entry}`);
    } else {
      files.push(name);
    }
  }
  return files;
}

async function realPathInside(root: string, name: string): Promise<string | null> {
  const real = await realpath(path.join(root, name)).catch(() => null);
  if (!real?.startsWith(root + path.sep)) return null;
  const inGitFolder = path.relative(root, real).split(path.sep).includes(".git");
  return inGitFolder ? null : real;
}
