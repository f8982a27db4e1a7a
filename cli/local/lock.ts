// Who may touch a run's folder. The kernel holds each lock, so a crash releases it.
import { closeSync, existsSync, openSync, readFileSync } from "node:fs";
import path from "node:path";
import { tryLock } from "fs-native-extensions";
import { entriesOf } from "./folders.ts";

export type Release = () => void;

function lockFile(file: string, shared: boolean): Release | null {
  const descriptor = openSync(file, "a+", 0o600);
  if (tryLock(descriptor, { shared })) return () => closeSync(descriptor);
  closeSync(descriptor);
  return null;
}

function isHeld(file: string): boolean {
  if (!existsSync(file)) return false;
  const release = lockFile(file, true);
  release?.();
  return release === null;
}

/** One command at a time owns a run, and any number may copy one that has no owner. `null` if it is not free. */
export function lockRun(dir: string, purpose: "own" | "copy"): Release | null {
  const { lock, server } = entriesOf(dir);
  const release = lockFile(lock, purpose === "copy");
  // The server of an owner that was killed takes a moment to follow it.
  if (!release || !isServed(server)) return release;
  release();
  return null;
}

export function isServed(stateDir: string): boolean {
  return isHeld(path.join(stateDir, "lock"));
}

export function hasOwner(dir: string): boolean {
  return isHeld(entriesOf(dir).lock);
}

/** Where the run's owner serves it. `null` if there is no owner, or its server is not up. */
export function ownersAddress(dir: string): string | null {
  if (!hasOwner(dir)) return null;
  try {
    return readFileSync(entriesOf(dir).address, "utf8");
  } catch {
    return null;
  }
}
