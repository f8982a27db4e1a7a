// The process that `startWorkerd` forks. It lives as long as the channel to its parent, and Miniflare ends workerd
// when it exits.
import { spawn } from "node:child_process";
import { readFile } from "node:fs/promises";
import type { Readable } from "node:stream";
import { Miniflare, MiniflareCoreError, type WorkerOptions } from "miniflare";
import { messageOf } from "../../schema/text.ts";
import { packageFile } from "../package-files.ts";
import { applyMigrations, MIGRATOR_SCRIPT } from "./migrations.ts";
import { claimStateFolder, keptToken } from "./state-folder.ts";
import type { HostAnswer, WorkerdOptions } from "./workerd.ts";

const WORKERD_ENDED = ["ERR_ADDRESS_IN_USE", "ERR_RUNTIME_FAILURE"];

async function host({ port, stateDir, settings }: WorkerdOptions): Promise<HostAnswer> {
  await claimStateFolder(stateDir);
  const token = settings.SWARMDEX_TOKEN || (await keptToken(stateDir));
  const bindings: Partial<WorkerOptions> = JSON.parse(await readFile(packageFile("dist/worker/bindings.json"), "utf8"));
  const shared = { host: "127.0.0.1", cf: false, defaultPersistRoot: stateDir, modules: true } as const;

  // Overdue alarms fire as soon as their objects are configured, so D1 is migrated without them, on another port.
  const { compatibilityDate, d1Databases } = bindings;
  const miniflare = new Miniflare({ ...shared, compatibilityDate, d1Databases, script: MIGRATOR_SCRIPT, port: 0 });
  await applyMigrations(miniflare);

  let serving = false;
  let startErrors = "";
  let errorsRead = Promise.resolve();
  try {
    await miniflare.setOptions({
      ...bindings,
      ...shared,
      modulesRules: [{ type: "Text", include: ["**/*.md", "**/*.txt"] }],
      modulesRoot: packageFile("dist/worker"),
      scriptPath: packageFile("dist/worker/index.js"),
      bindings: { ...settings, SWARMDEX_TOKEN: token, SWARMDEX_LOCAL: "true" },
      // Miniflare's own port leads through a second Worker, for development tools, which slows every request.
      port: 0,
      unsafeDirectSockets: [{ host: shared.host, port }],
      handleRuntimeStdio(stdout: Readable, stderr: Readable): void {
        for (const stream of [stdout, stderr]) stream.on("data", (chunk) => serving && process.stderr.write(chunk));
        stderr.on("data", (chunk) => {
          if (!serving) startErrors += chunk;
        });
        errorsRead = new Promise((resolve) => stderr.once("close", resolve));
        // Miniflare gives no other sign that workerd has died.
        stdout.on("end", () => serving && process.exit(1));
      },
    });
  } catch (error) {
    if (!(error instanceof MiniflareCoreError && WORKERD_ENDED.includes(error.code))) throw error;
    // Miniflare picks its code by what it has read so far, which on a busy machine can be nothing.
    await errorsRead;
    return { error: explain(startErrors, port) };
  }
  serving = true;
  return { url: (await miniflare.unsafeGetDirectURL()).origin, token };
}

function explain(startErrors: string, port: number): string {
  return startErrors.includes("Address already in use")
    ? `Port ${port} is already in use: choose another with --port`
    : `The server could not start: ${startErrors.trim()}`;
}

// Were this process and its parent killed together, workerd would keep the port and the state. The shell's input
// closes however this process ends, and the shell then ends the process group, which is this process's own.
spawn("/bin/sh", ["-c", "read -r _; kill -KILL 0"], { stdio: ["pipe", "ignore", "ignore"] });

process.once("disconnect", () => process.exit());
process.once("message", async (options: WorkerdOptions) => {
  process.send?.(await host(options).catch((error: unknown) => ({ error: messageOf(error) })));
});
if (!process.connected) process.exit();
