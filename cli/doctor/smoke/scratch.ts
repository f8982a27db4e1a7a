// What the steps of a smoke test share: its names, and the list of what must be undone.
import type { Client } from "../../../client/client.ts";

/** The name of its pool and of its layer. A server forgets neither, so every run uses the same ones. */
export const SCRATCH_NAME = "swarmdex-smoke";

export interface Cleanup {
  /** What is left if it fails. */
  leftover: string;
  run(): Promise<unknown>;
}

export interface Scratch {
  client: Client;
  /** Tells this run from every other. */
  id: string;
  /** A temporary folder. */
  dir: string;
  interrupted: AbortSignal;
  /** Each step adds to it, and the last is run first. */
  cleanups: Cleanup[];
}
