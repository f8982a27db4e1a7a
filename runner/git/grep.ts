import { type Git, gitFailure } from "./git.ts";

const FOUND_LINE = /\w+:([^\0]+)\0([^\n]*)\n?/gy;

/** The lines that match an extended regular expression, by the path of their file. `tree` is a tree's or a commit's id. */
export async function grepTree(
  git: Git,
  tree: string,
  pattern: string,
  pathspecs: readonly string[] = [],
): Promise<Map<string, string[]>> {
  const format = ["-z", "--text", "--no-line-number", "--no-column"];
  const args = ["grep", ...format, "-E", "-e", pattern, tree, "--", ...pathspecs];
  const answer = await git.ask(args);
  if (answer.exitCode !== 0 && answer.exitCode !== 1) throw gitFailure(args, answer);
  const found = new Map<string, string[]>();
  for (const [, file = "", line = ""] of answer.stdout.matchAll(FOUND_LINE)) {
    const lines = found.get(file) ?? [];
    lines.push(line);
    found.set(file, lines);
  }
  return found;
}
