// The three ways to reach a run's swarm: as its owner, as the owner's guest, and through a copy.
import { readFileSync, statSync } from "node:fs";
import { cp, mkdir, mkdtemp } from "node:fs/promises";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { removeFolder } from "../../runner/directory.ts";
import { UserError } from "../user-error.ts";
import { entriesOf, foldersIn } from "./folders.ts";
import { isServed, lockRun, ownersAddress, type Release } from "./lock.ts";
import { Owner } from "./owner.ts";
import { readRecord } from "./record.ts";
import { startRunServer } from "./run-server.ts";

export type Purpose = "read" | "change";

export interface RunServer {
  url: string;
  token: string;
  /** False once the run has to be reached anew. */
  isCurrent(): boolean;
  close(): Promise<void>;
}

/** An owner has no address while it starts, and while it pushes what interrupted attempts left. */
const BUSY_WAIT_MS = 120_000;
const POLL_MS = 50;

export async function reachRun(dir: string, purpose: Purpose): Promise<RunServer> {
  const deadline = Date.now() + BUSY_WAIT_MS;
  while (Date.now() < deadline) {
    if (!readRecord(dir)) throw new UserError(`The run in ${dir} has been removed`);
    const release = lockRun(dir, purpose === "read" ? "copy" : "own");
    if (release) return purpose === "read" ? serveCopy(dir, release) : Owner.start(dir, release);
    const url = ownersAddress(dir);
    if (url) return asGuest(dir, url);
    await sleep(POLL_MS);
  }
  throw new UserError(`Another swarmdex command holds ${dir} and does not answer. End it, and try again`);
}

function asGuest(dir: string, url: string): RunServer {
  const token = readFileSync(path.join(entriesOf(dir).server, "token"), "utf8").trim();
  return { url, token, isCurrent: () => ownersAddress(dir) === url, close: async () => {} };
}

/** A reader gets a paused server on a copy, so it sets nothing going and keeps no other command waiting. */
async function serveCopy(dir: string, release: Release): Promise<RunServer> {
  const { server: original, copies } = entriesOf(dir);
  const openedAt = readRecord(dir)?.opened_at;
  let copy: string;
  try {
    await removeAbandonedCopies(copies);
    await mkdir(copies, { recursive: true });
    copy = await mkdtemp(path.join(copies, "copy-"));
    await cp(original, copy, { recursive: true });
  } finally {
    release();
  }
  const server = await startRunServer({ stateDir: copy, isPaused: true }).catch(async (error: unknown) => {
    await removeFolder(copy);
    throw error;
  });
  let isUp = true;
  void server.exited.then(() => {
    isUp = false;
  });
  return {
    url: server.url,
    token: server.token,
    isCurrent: () => isUp && readRecord(dir)?.opened_at === openedAt,
    close: () => server.stop().then(() => removeFolder(copy)),
  };
}

/** Those of readers that were killed. A new one may be waiting for its server. */
async function removeAbandonedCopies(copies: string): Promise<void> {
  for (const copy of await foldersIn(copies)) {
    const madeAt = statSync(copy, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Date.now() - madeAt > BUSY_WAIT_MS && !isServed(copy)) await removeFolder(copy);
  }
}
