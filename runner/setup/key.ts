// The key under which a set-up is reused: a digest of all that its result is known to depend on.
import { createHash } from "node:crypto";
import path from "node:path";
import type { CopiedFile } from "../copied-files.ts";
import { GITLINK_MODE } from "../git/changes.ts";
import type { Clone } from "../git/clone.ts";
import type { Git } from "../git/git.ts";
import { hashFile } from "./files.ts";

interface SetupSources {
  clone: Clone;
  commit: string;
  command: string;
  inputs: readonly string[];
  /** The subtask's own. The runner's variables stay the same for as long as it keeps a set-up. */
  env: Readonly<Record<string, string>>;
  copied: readonly CopiedFile[];
  /** What confined work left must never run outside a sandbox, and other work may have left what it read outside. */
  confined: boolean;
}

interface InputFile {
  mode: string;
  id: string;
  file: string;
}

const ADDED_FILE = /:\d+ (\d+) \w+ (\w+) A\0([^\0]+)\0/g;
const LINK_MODE = "120000";

/** `null` if the inputs match no file, as when they are misspelt: nothing would then ever end the reuse. */
export async function setupKey(sources: SetupSources): Promise<string | null> {
  const { clone, commit, command, inputs, env, copied, confined } = sources;
  const [files, submodules] = await Promise.all([
    listInputs(clone.git, commit, inputs),
    listSubmodules(clone.git, commit),
  ]);
  if (files.length === 0 && !copied.some(({ target }) => inputs.includes(target))) return null;
  const parts = {
    repository: clone.folder,
    confined,
    command,
    files,
    linked: await followLinks(clone.git, commit, files),
    submodules,
    env: Object.entries(env).sort(),
    copied: await Promise.all(copied.map(({ source }) => hashFile(source))),
  };
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex");
}

/** By a diff from the empty tree, since `ls-tree` takes no globs. */
async function listInputs(git: Git, commit: string, inputs: readonly string[]): Promise<InputFile[]> {
  const emptyTree = await git.run(["hash-object", "-t", "tree", "--stdin"]);
  const pathspecs = inputs.flatMap((input) => [`:(glob)${input}`, `:(glob)${path.posix.join(input, "**")}`]);
  const raw = await git.run(["diff-tree", "-r", "-z", emptyTree, commit, "--", ...pathspecs]);
  return [...raw.matchAll(ADDED_FILE)].map(([, mode = "", id = "", file = ""]) => ({ mode, id, file }));
}

/** A set-up that checks them out must run again when one has moved, whether or not it is named as an input. */
async function listSubmodules(git: Git, commit: string): Promise<string[]> {
  const folders = await git.list(["ls-tree", "-r", "-d", "-z", commit]);
  return folders.filter((entry) => entry.startsWith(GITLINK_MODE));
}

/** The ids of what the links among the inputs lead to. */
async function followLinks(git: Git, commit: string, files: readonly InputFile[]): Promise<string> {
  const links = files.filter(({ mode }) => mode === LINK_MODE);
  if (links.length === 0) return "";
  const stdin = links.map(({ file }) => `${commit}:${file}\n`).join("");
  return git.run(["cat-file", "--batch-check", "--follow-symlinks"], { stdin });
}
