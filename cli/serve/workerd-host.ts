// The process that `startWorkerd` forks. It lives as long as the channel to its parent, and Miniflare ends workerd
// when it exits.
import { spawn } from "node:child_process";
import { readFile } from "node:fs/promises";
import path from "node:path";
import type { WorkerOptions } from "miniflare";
import { requireStrongToken } from "../admin-token.ts";
import { packageFile } from "../package-files.ts";
import { applyMigrations, migratorWorker } from "./migrations.ts";
import { Miniflare, Response } from "./miniflare.ts";
import { RuntimeOutput } from "./runtime-output.ts";
import { spentByOthers } from "./spend-ledger.ts";
import { claimStateFolder, keptToken } from "./state-folder.ts";
import { listWorkerModules } from "./worker-modules.ts";
import type { HostAnswer, HostRequest } from "./workerd.ts";

const LOOPBACK = "127.0.0.1";

const output = new RuntimeOutput();

async function startServer(options: HostRequest): Promise<HostAnswer> {
  const { host, port, stateDir, settings, isTemporary, exposed, serviceBindings, ledger, isPaused = false } = options;
  await claimStateFolder(stateDir);
  const token = settings.SWARMDEX_TOKEN || (await keptToken(stateDir));
  if (exposed) requireStrongToken(token, settings.SWARMDEX_TOKEN ? undefined : path.join(stateDir, "token"));
  const variables = { ...settings, SWARMDEX_TOKEN: token, SWARMDEX_LOCAL: "true", SWARMDEX_EXPOSED: String(exposed) };
  const bindings: Partial<WorkerOptions> = JSON.parse(await readFile(packageFile("dist/worker/bindings.json"), "utf8"));

  const migrator = migratorWorker(bindings);
  const worker: WorkerOptions = {
    ...bindings,
    modulesRoot: packageFile("dist/worker"),
    modules: await listWorkerModules(packageFile("dist/worker")),
    bindings: { ...variables, PAUSED: isPaused },
    serviceBindings: {
      ...serviceBindings,
      ...(ledger && { SPEND_ELSEWHERE: () => Response.json(spentByOthers(ledger)) }),
    },
    // Miniflare's own port leads through a second Worker, for development tools, which slows every request.
    unsafeDirectSockets: [{ host, port }],
  };
  const shared = {
    host: LOOPBACK,
    port: 0,
    cf: false,
    defaultPersistRoot: stateDir,
    handleRuntimeStdio: output.watch.bind(output),
  };

  // Overdue alarms fire and waiting clients call as soon as the Worker starts, so D1 is migrated without it, and
  // workerd then restarts. A temporary server has no such alarms or clients, and is spared the restart.
  const miniflare = new Miniflare({ ...shared, workers: isTemporary ? [migrator, worker] : [migrator] });
  await applyMigrations(miniflare);
  if (!isTemporary) await miniflare.setOptions({ ...shared, workers: [worker] });

  output.started();
  // The Worker has no name, and must keep none: a name would be part of the folders that hold its objects.
  const url = await miniflare.unsafeGetDirectURL("");
  return { url: url.origin, token };
}

// Were this process and its parent killed together, workerd would keep the port and the state. The shell's input
// closes however this process ends, and the shell then ends the process group, which is this process's own.
spawn("/bin/sh", ["-c", "read -r _; kill -KILL 0"], { stdio: ["pipe", "ignore", "ignore"] });

process.once("disconnect", () => process.exit());
process.once("message", async (options: HostRequest) => {
  try {
    process.send?.(await startServer(options));
  } catch (error) {
    process.send?.({ error: await output.explain(error, options.port) });
  }
});
if (!process.connected) process.exit();
