// What a package manager's settings bring into a sandbox, and the reading that all of them share.
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import path from "node:path";

/** Each reader lists what it carries and drops the rest, so a token under a name that it never heard of stays out. */
export interface Carried {
  /** The URLs of the registries that the settings name. */
  registries: string[];
  /** The text of files for the private home, by their path in it. */
  homeFiles: Record<string, string>;
  variables: Record<string, string>;
  /** Files and folders of certificates, which the sandbox must be able to read. */
  certificates: string[];
}

export function nothingCarried(): Carried {
  return { registries: [], homeFiles: {}, variables: {}, certificates: [] };
}

export function homeOf(env: NodeJS.ProcessEnv): string {
  return env.HOME || homedir();
}

export function configHomeOf(env: NodeJS.ProcessEnv): string {
  return env.XDG_CONFIG_HOME || path.join(homeOf(env), ".config");
}

/** A path from a setting, which may start with `~`. */
export function absolutePath(written: string, env: NodeJS.ProcessEnv): string {
  return path.resolve(homeOf(env), written.replace(/^~(?:\/|$)/, ""));
}

/** Empty if the runner's user has no such file, or may not read it, as it is for the package manager itself. */
export async function readSettingsFile(file: string): Promise<string> {
  try {
    const text = await readFile(file, "utf8");
    return text.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  } catch (error) {
    const { code = "" } = error as NodeJS.ErrnoException;
    if (["ENOENT", "ENOTDIR", "EISDIR", "EACCES"].includes(code)) return "";
    throw error;
  }
}

/** The URLs in a value that lists them, as `a b`, `a,direct`, `name=a` and `sparse+a` do. */
export function urlsIn(value: string): string[] {
  return withoutCredentials(value).match(/https?:\/\/[^\s,|]+/gi) ?? [];
}

/** Takes `user:password@` out of each URL in a value. People leave an `@` or a comma in a password unescaped. */
export function withoutCredentials(value: string): string {
  return value.replace(/:\/\/[^\s/]*@/g, "://");
}
