import { homedir } from "node:os";
import path from "node:path";

/** A path in swarmdex's part of the XDG state folder. */
export function stateHome(...parts: string[]): string {
  const { XDG_STATE_HOME = "" } = process.env;
  const state = path.isAbsolute(XDG_STATE_HOME) ? XDG_STATE_HOME : path.join(homedir(), ".local", "state");
  return path.join(state, "swarmdex", ...parts);
}
