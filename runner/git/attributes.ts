// Reads a commit's `.gitattributes` in the bare clone. Git before 2.40 finds them only in a folder of files.
import { mkdir, mkdtemp, writeFile } from "node:fs/promises";
import path from "node:path";
import { removeFolder } from "../directory.ts";
import { Git } from "./git.ts";
import { grepTree } from "./grep.ts";

export const ATTRIBUTES_FILE = ".gitattributes";
/** In the clone's git directory. It holds only what is in use, or what a kill left. */
export const ATTRIBUTE_FOLDERS = "attribute-folders";

/** The text of each attributes file, by its path. */
export type AttributeFiles = ReadonlyMap<string, string>;

export async function readAttributeFiles(git: Git, tree: string): Promise<AttributeFiles> {
  const found = await grepTree(git, tree, ".", [`:(glob)**/${ATTRIBUTES_FILE}`]);
  return new Map([...found].map(([file, lines]) => [file, `${lines.join("\n")}\n`]));
}

/** Gives `action` a git for the clone in `gitDir`, whose work tree holds `files` and nothing else. */
export async function withAttributes<Result>(
  gitDir: string,
  files: AttributeFiles,
  action: (git: Git) => Promise<Result>,
): Promise<Result> {
  const parent = path.resolve(gitDir, ATTRIBUTE_FOLDERS);
  await mkdir(parent, { recursive: true });
  const folder = await mkdtemp(`${parent}/`);
  try {
    for (const [file, text] of files) {
      const target = path.join(folder, file);
      if (!target.startsWith(`${folder}/`)) throw new Error(`The path ${file} leads out of the repository`);
      await mkdir(path.dirname(target), { recursive: true });
      await writeFile(target, text);
    }
    return await action(new Git(folder, { GIT_DIR: gitDir, GIT_WORK_TREE: folder }));
  } finally {
    await removeFolder(folder);
  }
}

/** The filter that each of `paths` names, for those that name one. */
export async function filtersOf(git: Git, paths: readonly string[]): Promise<Map<string, string>> {
  const answer = await git.run(["check-attr", "-z", "--stdin", "filter"], { stdin: paths.join("\0") });
  const filters = new Map<string, string>();
  for (const [, file = "", value = ""] of answer.matchAll(/([^\0]+)\0filter\0([^\0]*)\0/g)) {
    if (!["unspecified", "unset", "set", ""].includes(value)) filters.set(file, value);
  }
  return filters;
}

/** Gives each of `paths` the attribute. A last line in the file's own folder wins over every other. */
export function withAttribute(files: AttributeFiles, paths: readonly string[], attribute: string): AttributeFiles {
  const result = new Map(files);
  for (const file of paths) {
    const beside = path.posix.join(path.posix.dirname(file), ATTRIBUTES_FILE);
    const literal = path.posix.basename(file).replace(/[\\*?[]/g, "\\$&");
    const pattern = JSON.stringify(`/${literal.replace(/\p{Cc}/gu, "?")}`);
    result.set(beside, `${result.get(beside) ?? ""}${pattern} ${attribute}\n`);
  }
  return result;
}
