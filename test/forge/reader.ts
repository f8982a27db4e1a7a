// Follows a page of the manual as its reader does: takes the code blocks in order, and types them into terminals.
import { readFileSync } from "node:fs";
import path from "node:path";
import { execa } from "execa";
import { expect, onTestFinished } from "vitest";
import { packageFile } from "../../cli/package-files.ts";
import { folder } from "../support/files.ts";
import { eventually } from "./gitea.ts";

/** Times, ids and the widths of columns differ from run to run. */
const steady = (text) =>
  text
    .replace(/\b\d+(?:\.\d+)?m?s\b/g, "TIME")
    .replace(/\b[0-9a-f]{7,}(?:-[0-9a-f]+)*\b/g, "ID")
    .replace(/ +/g, " ");

/** `ownValues` maps each of the page's example values to what this reader puts in its place. */
export function readPage(page, ownValues, { cwd, env }) {
  let text = readFileSync(packageFile(page), "utf8");
  for (const [example, own] of Object.entries(ownValues)) text = text.replaceAll(example, own);
  const unread = [...text.matchAll(/^```(\w*)\n(.*?)^```/gms)].map(([, language, body]) => ({ language, body }));
  const exported = path.join(folder({ exported: "" }), "exported");

  function next(language) {
    const block = unread.shift();
    expect(block?.language, `The page's next block is: ${block?.body}`).toBe(language);
    return block.body;
  }

  const shell = (script, options) =>
    execa("bash", ["-eo", "pipefail", "-c", script], {
      cwd,
      env,
      extendEnv: false,
      stdin: "ignore",
      all: true,
      reject: false,
      ...options,
    });

  function start(script) {
    const child = shell(script, { detached: true });
    let output = "";
    child.all.on("data", (chunk) => {
      output += chunk;
    });
    // A terminal sends Ctrl-C to the whole process group.
    async function pressCtrlC() {
      if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, "SIGINT");
      await child;
    }
    onTestFinished(async ({ task }) => {
      await pressCtrlC();
      if (task.result.state === "fail") console.error(output);
    });
    return { pressCtrlC, printed: (pattern) => eventually(() => expect(output).toMatch(pattern)) };
  }

  async function type(commands) {
    const { exitCode, all } = await shell(`source ${exported}\n${commands}\nexport -p > ${exported}`);
    expect(exitCode, `${commands}\n${all}`).toBe(0);
    return all;
  }

  return {
    unread,
    next,
    /** Types commands in the first terminal, which keeps what they export. Gives what they printed. */
    type,
    /** The same, for the page's next block. */
    run: () => type(next("sh")),
    /** Leaves the next block running in the first terminal. */
    leaveRunning: () => start(`source ${exported}\n${next("sh")}`),
    leaveRunningInNewTerminal: () => start(next("sh")),
    /** Each line of the next block, but for `...`, must be in `output`. */
    compare(output) {
      const shown = next("text").split("\n");
      const missing = shown.filter((line) => line.trim() !== "..." && !steady(output).includes(steady(line).trim()));
      expect(missing, output).toEqual([]);
    },
  };
}
