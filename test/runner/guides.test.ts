import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { readablePaths, readGuides } from "../../runner/executors/guides.ts";
import { Git } from "../../runner/git/git.ts";
import { CLAUDE_GUIDES, describeMissingGuides, guideParagraphs } from "../../schema/runner/guides.ts";
import { folder, repository } from "../support/files.ts";

const scopes = ({ guides }) => guides.map(({ path, scope }) => [path, scope]);
const inWorktree = (directory) => ({ directory, worktree: { git: new Git(directory) } });

test("each file and its imports are given with what they are about, and installed packages' are not", async () => {
  const { checkout } = repository({
    "größe [1]/CLAUDE.md": "@../docs/shared.md",
    "api/.claude/CLAUDE.md": "@../../docs/shared.md @../../CLAUDE.md",
    "api/.claude/rules/db.md": "Use transactions.",
    "api/NOT-CLAUDE.md": "No",
    ".claude/rules/deep/tests.md": '\uFEFF---\r\npaths:\r\n  - "**/*.test.ts"\r\n---\r\nNo mocks.',
    "docs/shared.md": "Shared",
    "docs/rules/linked.md": "paths: are not in a header here",
    "CLAUDE.md": "Top",
  });
  folder({ ".venv/lib/CLAUDE.md": "Installed" }, checkout);
  symlinkSync("../../docs/rules", `${checkout}/.claude/rules/team`);
  symlinkSync(".", `${checkout}/.claude/rules/loop`);
  symlinkSync(folder({ "secret.md": "Outside" }), `${checkout}/.claude/rules/out`);
  expect(scopes(await readGuides(inWorktree(checkout), CLAUDE_GUIDES))).toEqual([
    ["CLAUDE.md", undefined],
    [".claude/rules/deep/tests.md", 'files that match `paths` in the header of ".claude/rules/deep/tests.md"'],
    [".claude/rules/team/linked.md", undefined],
    ["api/.claude/CLAUDE.md", 'files under "api/"'],
    ["docs/shared.md", 'files under "api/"'],
    ["größe [1]/CLAUDE.md", 'files under "größe [1]/"'],
    ["docs/shared.md", 'files under "größe [1]/"'],
    ["api/.claude/rules/db.md", 'files under "api/"'],
  ]);
});

test("what is over a limit is named to the agent and in the log, and what is banned only in the log", async () => {
  const many = Array.from({ length: 205 }, (_, index) => [`p${1000 + index}/CLAUDE.md`, "Short"]);
  const files = { "a/CLAUDE.md": "x".repeat(70_000), "vault/CLAUDE.md": "Secret", ...Object.fromEntries(many) };
  const { checkout } = repository(files);
  const found = await readGuides(inWorktree(checkout), CLAUDE_GUIDES, readablePaths(["Read(vault/**)"], checkout));
  expect(found.guides).toHaveLength(199);
  const prompt = guideParagraphs(found.guides, found.overLimit).join("\n");
  expect(prompt).toMatch(/the limit is 256 KiB.*\n"a\/CLAUDE.md".*"p1204\/CLAUDE.md"/);
  expect(prompt).not.toMatch(/vault|Secret/);
  expect(describeMissingGuides(found).join("\n")).toMatch(/Withheld.*vault.*\nCut or left out.*a\/CLAUDE.md/);
});

test("in a swarm with no repository, no git reads a repository that the set-up made", async () => {
  const { checkout } = repository({ "CLAUDE.md": "Top", "api/CLAUDE.md": "Only git would find this" });
  expect(scopes(await readGuides({ directory: checkout }, CLAUDE_GUIDES))).toEqual([["CLAUDE.md", undefined]]);
});
