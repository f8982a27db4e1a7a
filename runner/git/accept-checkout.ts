import { lutimes } from "node:fs/promises";
import path from "node:path";
import { OWN_ATTRIBUTES } from "./settings.ts";
import type { Worktree } from "./worktree.ts";

const NO_CONVERSION = "* -text -crlf -eol -ident -working-tree-encoding";
/** The first costs one process. The second costs one a file, and serves those that the checkout itself converted. */
const WAYS_TO_READ = [`${NO_CONVERSION} -filter\n`, `${NO_CONVERSION} filter=indexed\n`];
const INDEXED_FILTER = "filter.indexed.clean=git cat-file blob :0:%f";
const BACKDATE_MS = 10_000;

/**
 * A file that disagrees with its attributes, such as CRLF under `eol=lf`, looks edited straight after a checkout.
 * Git trusts a file that is older than the index and has the recorded size and times, so this records them. The file
 * is then clean for the attempt's own git commands too, until something writes to it.
 */
export async function acceptCheckout(worktree: Worktree): Promise<void> {
  const { git, clone } = worktree;
  for (const way of WAYS_TO_READ) {
    const files = await git.list(["ls-files", "-z", "--modified"]);
    if (files.length === 0) return;
    await backdate(worktree, files);
    await setOwnAttributes(worktree, way);
    const refresh = ["--literal-pathspecs", "add", "--refresh", "--pathspec-from-file=-", "--pathspec-file-nul"];
    await git.ask(["-c", INDEXED_FILTER, ...refresh], { stdin: files.join("\0") });
    await setOwnAttributes(worktree, clone.settings.attributes);
  }
}

async function backdate(worktree: Worktree, files: readonly string[]): Promise<void> {
  // A filter may have left a process that would put a link in a folder's place after the folder was checked.
  await worktree.closeSandbox();
  const past = new Date(Date.now() - BACKDATE_MS);
  const paths = files.map((file) => path.join(worktree.directory, file));
  const inside = paths.filter((file) => worktree.has(path.dirname(file)));
  await Promise.allSettled(inside.map((file) => lutimes(file, past, past)));
}

function setOwnAttributes(worktree: Worktree, text: string): Promise<void> {
  return worktree.writeFile(path.join(worktree.gitDir, OWN_ATTRIBUTES), text);
}
