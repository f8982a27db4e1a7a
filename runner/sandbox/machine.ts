// What every sandbox on this machine shows and hides.
import { existsSync, lstatSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { isWithin, realPathOf } from "../paths.ts";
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
  /** Hidden too, and looked up anew from time to time, since a runner runs for weeks. */
  protectedSettings(): readonly string[];
  variables: Readonly<Record<string, string>>;
  allowHosts: readonly string[];
  passEnv: readonly string[];
}

const SETTINGS_FOLDERS = ["/etc", "/usr/local/etc"];
const SCAN_LASTS_MS = 5000;
const OTHERS_READ = 0o004;

export function surveyMachine({ hidden, allowRead, allowHosts, passEnv = [] }: SandboxSettings): Machine {
  const home = homedir() !== "/" && existsSync(homedir()) ? path.resolve(homedir()) : "/home/sandbox";
  const tools = findTools(process.env);
  const isHidden = (file: string): boolean => hidden.some((folder) => isWithin(realPathOf(file), realPathOf(folder)));
  let scan = { at: 0, files: [] as string[] };
  return {
    home,
    readable: [...SYSTEM_FOLDERS, ...tools.readable.filter((file) => !isHidden(file)), ...allowRead].filter(existsSync),
    // A socket in /run, such as Docker's, answers through a read-only mount too.
    hidden: [...hidden, "/run", ...tools.hidden.filter(existsSync)],
    protectedSettings() {
      if (Date.now() - scan.at > SCAN_LASTS_MS) scan = { at: Date.now(), files: protectedSettings() };
      return scan.files;
    },
    variables: tools.variables,
    allowHosts,
    passEnv,
  };
}

/** The system's settings that not everyone may read. Root owns them, so it needs no capability to read them. */
export function protectedSettings(folders: readonly string[] = SETTINGS_FOLDERS): string[] {
  return folders.filter(existsSync).flatMap(function within(file: string): string[] {
    try {
      const stats = lstatSync(file);
      if ((stats.mode & OTHERS_READ) === 0) return [file];
      return stats.isDirectory() ? readdirSync(file).flatMap((name) => within(`${file}/${name}`)) : [];
    } catch {
      // It has just gone, or it is closed to this user and so to the sandbox.
      return [];
    }
  });
}
