// Chooses where an attempt's processes run. Confined work gets the sandbox, and nothing stands in for it unasked.
import path from "node:path";
import { fileURLToPath } from "node:url";
import { COMMAND_EXECUTOR } from "../schema/runner/protocol.ts";
import type { RunnerOptions } from "./options.ts";
import { isWithin, realPathOf } from "./paths.ts";
import { type OpenPlace, openHostPlace } from "./process/place.ts";
import { type Machine, surveyMachine } from "./sandbox/machine.ts";
import { openSandbox } from "./sandbox/place.ts";
import { describeObstacle, probeSandbox } from "./sandbox/probe.ts";

/** Whether the runner may be given confined work. Throws if it has agents to run and nothing to confine them. */
export async function takesConfinedWork({ noSandbox, executors }: RunnerOptions): Promise<boolean> {
  if (noSandbox) return true;
  const obstacle = await probeSandbox();
  if (obstacle && executors.some((name) => name !== COMMAND_EXECUTOR)) {
    throw new Error(`Agents cannot be confined here. ${describeObstacle(obstacle)}`);
  }
  return obstacle === null;
}

type PlaceSettings = Pick<RunnerOptions, "dir" | "repos" | "noSandbox" | "allowRead" | "allowHosts" | "passEnv">;

/** `copied` are the files that worktrees get a copy of. */
export function choosePlaces(options: PlaceSettings, copied: readonly string[]): OpenPlace {
  const { dir, repos, noSandbox, allowRead = [], allowHosts = [], passEnv = [] } = options;
  if (noSandbox) return openHostPlace;
  const hidden = [dir, ...repos.flatMap(foldersOfRepository), ...copied].map((file) => path.resolve(file));
  const machine = surveyMachine({ hidden, allowRead, allowHosts, passEnv });
  for (const file of allowRead) refuseHidden(file, machine, path.resolve(dir));
  return (folders, work) => (work.confined ? openSandbox(machine, folders, work) : openHostPlace(folders));
}

/** None if it is on another machine. A `.git` folder takes its checkout with it. */
function foldersOfRepository(url: string): string[] {
  if (!url.startsWith("file://") && /^[^/]+:/.test(url)) return [];
  const folder = url.startsWith("file://") ? fileURLToPath(url) : url;
  return [path.basename(folder) === ".git" ? path.dirname(folder) : folder];
}

function refuseHidden(file: string, { home, hidden }: Machine, state: string): void {
  const real = realPathOf(file);
  if (isWithin(real, realPathOf(state))) {
    throw new Error(`--allow-read ${file} is in the runner's own folder, which a sandbox never shows`);
  }
  if ([home, "/tmp", ...hidden].map(realPathOf).includes(real)) {
    throw new Error(`--allow-read ${file} is kept from every sandbox. Name only what is needed inside it`);
  }
}
