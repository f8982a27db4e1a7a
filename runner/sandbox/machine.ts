// What every sandbox on this machine shows and hides.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { isWithin, realPathOf } from "../paths.ts";
import { protectedFiles } from "./protected-files.ts";
import { findTools, SYSTEM_FOLDERS } from "./tools.ts";

export interface SandboxSettings {
  /** The runner's state, the repositories that it serves, and the files that it copies. */
  hidden: readonly string[];
  allowRead: readonly string[];
  allowHosts: readonly string[];
  passEnv?: readonly string[];
}

export interface Machine {
  /** The path of the user's home, which a private folder takes. */
  home: string;
  readable: readonly string[];
  hidden: readonly string[];
  /** The system's files that not everyone may read, which are hidden unless they are a tool or allowed. */
  protectedFiles(): Promise<readonly string[]>;
  variables: Readonly<Record<string, string>>;
  allowHosts: readonly string[];
  passEnv: readonly string[];
}

export function surveyMachine({ hidden, allowRead, allowHosts, passEnv = [] }: SandboxSettings): Machine {
  const home = homedir() !== "/" && existsSync(homedir()) ? path.resolve(homedir()) : "/home/sandbox";
  const tools = findTools(process.env);
  const isHidden = (file: string): boolean => hidden.some((folder) => isWithin(realPathOf(file), realPathOf(folder)));
  return {
    home,
    readable: [...SYSTEM_FOLDERS, ...tools.readable.filter((file) => !isHidden(file)), ...allowRead].filter(existsSync),
    // A socket in /run, such as Docker's, answers through a read-only mount too.
    hidden: [...hidden, "/run", ...tools.hidden.filter(existsSync)],
    async protectedFiles() {
      const allowed = [...tools.readable, ...allowRead].map(realPathOf);
      return (await protectedFiles(hidden)).filter((file) => !allowed.includes(file));
    },
    variables: tools.variables,
    allowHosts,
    passEnv,
  };
}
