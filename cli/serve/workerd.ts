// Starts and stops a local server, from the process that uses it.
import { fork } from "node:child_process";
import path from "node:path";
import { z } from "zod";
import { packageFile } from "../package-files.ts";
import { UserError } from "../user-error.ts";
import { type Exposure, exposureOf } from "./exposure.ts";
import type { Ledger } from "./spend-ledger.ts";

export interface WorkerdOptions {
  /** The address to listen on. By default 127.0.0.1. */
  host?: string;
  /** 0 takes any free port. */
  port: number;
  stateDir: string;
  /** `SWARMDEX_*` variables. Without `SWARMDEX_TOKEN`, the state folder's own token is used. */
  settings: Record<string, string>;
  /** Drops the Worker's log lines, which otherwise go to stderr. */
  quiet?: boolean;
  /** The folder is new, and no client knows the address yet. Such a server starts sooner. */
  isTemporary?: boolean;
  /** Where to read what other servers under the same daily cap have spent. */
  ledger?: Ledger;
  /** Drops every alarm, so it is only for a copy of a state folder. */
  isPaused?: boolean;
}

export type HostRequest = WorkerdOptions & Exposure & { host: string };

export interface Workerd {
  url: string;
  token: string;
  /** Settles when the server is gone, whether it was stopped or not. */
  exited: Promise<void>;
  stop(): Promise<void>;
}

const hostAnswerSchema = z.union([z.object({ url: z.string(), token: z.string() }), z.object({ error: z.string() })]);
export type HostAnswer = z.infer<typeof hostAnswerSchema>;

/**
 * Runs the built Worker on local workerd, with its D1 migrations applied.
 *
 * Miniflare gets a process group of its own. In this process it would exit on Ctrl-C before a swarm could be
 * cancelled, and a SIGKILL would leave workerd on the port.
 */
export async function startWorkerd(options: WorkerdOptions): Promise<Workerd> {
  const address = options.host ?? "127.0.0.1";
  const stateDir = path.resolve(options.stateDir);
  const request: HostRequest = { ...options, host: address, stateDir, ...exposureOf(address, options.settings) };
  const host = fork(packageFile("dist/node/workerd-host.js"), {
    detached: true,
    execArgv: [],
    stdio: ["ignore", "ignore", options.quiet ? "ignore" : "inherit", "ipc"],
  });
  const exited = new Promise<void>((resolve) => {
    host.once("exit", () => {
      killGroup(host.pid);
      resolve();
    });
  });
  const stop = async (): Promise<void> => {
    if (host.connected) host.disconnect();
    await exited;
  };
  const message = await new Promise<unknown>((resolve, reject) => {
    host.once("message", resolve).once("error", reject);
    host.once("exit", (code, signal) => resolve({ error: `The server ended as it started (${signal ?? code})` }));
    host.send(request);
  });
  const answer = hostAnswerSchema.parse(message);
  if ("url" in answer) return { ...answer, exited, stop };
  await stop();
  throw new UserError(answer.error);
}

/** A host that was itself killed had no chance to end workerd. */
function killGroup(leader: number | undefined): void {
  try {
    if (leader) process.kill(-leader, "SIGKILL");
  } catch {
    // Nothing was left in the group.
  }
}
