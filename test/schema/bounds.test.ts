import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { commitMessage, mergeSubject, squashMessage } from "../../runner/attempt/commit-message.ts";
import { refSchema, repoUrlSchema } from "../../schema/git.ts";
import { attemptResultSchema } from "../../schema/runner/protocol.ts";
import { subtaskInputSchema } from "../../schema/swarm/subtask.ts";
import { totalTokens } from "../../schema/swarm/usage.ts";
import { cutSentText, sentBytes } from "../../schema/text.ts";
import { assignment } from "../runner/scripted-pool.ts";
import { awkwardFigures, awkwardText } from "../support/awkward.ts";
import { git, repository } from "../support/files.ts";

const RUNS = { seed: 19, numRuns: 1000 };
const parseResult = (fields) => attemptResultSchema.parse({ attempt_id: "a", success: true, ...fields });

test("no number costs a result, and what is kept can be summed", () => {
  fc.assert(
    fc.property(awkwardFigures, (figures) => {
      const result = parseResult(figures);
      expect(Number.isSafeInteger(1000 * totalTokens(result.usage))).toBe(true);
      expect([null, figures.cost_usd]).toContain(result.cost_usd);
      expect(parseResult(result)).toEqual(result);
    }),
    RUNS,
  );
});

test("only the bad number is dropped, and a text in a number's place is refused", () => {
  const result = parseResult({ cost_usd: 0.5, steps: Number.NaN, usage: { input_tokens: 2 ** 53, output_tokens: 7 } });
  expect(result).toMatchObject({ cost_usd: 0.5, steps: null, usage: { input_tokens: 0, output_tokens: 7 } });
  expect(() => parseResult({ cost_usd: "0.5" })).toThrow(/cost_usd/);
});

test("a cut text fits as it is sent, and is nearly all of the beginning that does", () => {
  fc.assert(
    fc.property(fc.array(awkwardText(20)), fc.integer({ min: 13, max: 150 }), (parts, maxBytes) => {
      const text = parts.join("");
      const cut = cutSentText(text, maxBytes);
      if (sentBytes(text) <= maxBytes) return void expect(cut).toBe(text);
      expect(sentBytes(cut)).toBeLessThanOrEqual(maxBytes);
      expect(sentBytes(cut)).toBeGreaterThan(maxBytes - 6);
      expect(text.startsWith(cut.replace(/\n\[truncated\]$/, ""))).toBe(true);
    }),
    RUNS,
  );
});

test("git takes each message, whatever the names and the account", () => {
  const repo = repository();
  const tree = git(repo.url, "rev-parse", `${repo.base}^{tree}`);
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=false"];
  fc.assert(
    fc.property(awkwardText(20), awkwardText(20), awkwardText(60), (swarm_name, name, account) => {
      const work = assignment({ swarm_name, agent: { name, model: name }, subtask: { name, run: null } });
      const own = commitMessage(work, { finished: true, account });
      const input = [own, mergeSubject(work), squashMessage(work, [own, own])].join("\n");
      expect(input).not.toMatch(/[^\P{Cc}\t\n]/u);
      execFileSync("git", [...identity, "commit-tree", tree], { cwd: repo.url, input, stdio: "pipe" });
    }),
    { ...RUNS, numRuns: 40 },
  );
});

test("a ref or a repository that is accepted can be put in a URL and an argument", () => {
  fc.assert(
    fc.property(awkwardText(3), (text) => {
      if (!refSchema.safeParse(text).success && !repoUrlSchema.safeParse(`/srv/${text}`).success) return;
      expect(encodeURIComponent(text)).not.toContain("%00");
    }),
    RUNS,
  );
});

test("a process starts with the longest variable that is accepted", () => {
  const accepts = (env) => subtaskInputSchema.safeParse({ run: "true", env }).success;
  const longest = "x".repeat(128 * 1024 - "A=\0".length);
  expect([accepts({ A: longest }), accepts({ AB: longest }), accepts({ A: "\0" })]).toEqual([true, false, false]);
  expect(String(execFileSync("/bin/sh", ["-c", 'printf %s "$A"'], { env: { A: longest } }))).toBe(longest);
});
