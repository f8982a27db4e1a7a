// The git settings that decide what a commit holds and whose it is: filters, merge drivers, identity and signing.
// They are the runner's user's or, if the repository is a person's checkout, those that git would use there.

import { existsSync } from "node:fs";
import { appendFile, readFile, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import path from "node:path";
import { shellQuote } from "../shell-quote.ts";
import { Git } from "./git.ts";
import { checkoutAt } from "./local-repository.ts";

/** In a git directory, whose `config` includes it. It is written anew at each start. */
export const SETTINGS_FILE = "swarmdex.config";
export const OWN_ATTRIBUTES = "info/attributes";

const INCLUDE = `[include]\npath = ${SETTINGS_FILE}\n`;
const DEFAULT_IDENTITY = { name: "swarmdex", email: "swarmdex@localhost" };
const ADOPTED_KEYS = [
  "(user|author|committer|gpg|filter)\\..*",
  "commit\\.gpgsign",
  "merge\\.(default|.*\\.(driver|recursive))",
  "core\\.attributesfile",
  "lfs\\.fetch(in|ex)clude",
];
const FILTER_COMMAND = /^filter\.(.+)\.(clean|smudge|process)$/;
/** What `git lfs install` would set. */
const LFS_COMMANDS = {
  clean: "git-lfs clean -- %f",
  smudge: "git-lfs smudge -- %f",
  process: "git-lfs filter-process",
};

type Settings = Map<string, string>;

export interface CloneSettings {
  /** Variables that name the author and the committer. */
  identity: Record<string, string>;
  signs: boolean;
  hasLfs: boolean;
  /** The checkout's own attributes, which are in no commit. */
  attributes: string;
  /** Those that the user gives to every repository, from a file that a sandbox does not show. */
  userAttributes: string;
  /** What takes the place of `SETTINGS_FILE` in a sandbox, which shows neither the checkout nor a signing key. */
  confined: string;
}

/** The last value of each key that matches. `source` holds options of `git config` that name what to read. */
export async function readSettings(git: Git, keys: string, source: readonly string[] = []): Promise<Settings> {
  const { stdout } = await git.ask(["config", ...source, "-z", "--get-regexp", keys]);
  const settings: Settings = new Map();
  // A key with no value at all is true.
  for (const [, key = "", value = "true"] of stdout.matchAll(/([^\n\0]+)(?:\n([^\0]*))?\0/g)) settings.set(key, value);
  return settings;
}

/** The names of the filters that have a command. */
export function definedFilters(settings: Settings): Set<string> {
  return new Set([...settings].flatMap(([key, command]) => (command && FILTER_COMMAND.exec(key)?.[1]) || []));
}

/** A filter finds its key and its scripts from where it runs: git-crypt, for one, asks for the git directory. */
function runFiltersIn(checkout: string, settings: Settings): void {
  const enter = `cd ${shellQuote(checkout)} || exit 1; unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE; `;
  for (const [key, command] of settings) {
    const kind = FILTER_COMMAND.exec(key)?.[2];
    if (!kind || !command) continue;
    // Git expands `%` in the commands that it runs for one file.
    settings.set(key, (kind === "process" ? enter : enter.replaceAll("%", "%%")) + command);
  }
}

/** Git stores a file as it is when a filter fails, unless the filter is required. A required one needs both commands. */
function requireFilters(settings: Settings): void {
  for (const name of definedFilters(settings)) {
    settings.set(`filter.${name}.required`, "true");
    for (const key of [`filter.${name}.clean`, `filter.${name}.smudge`]) {
      if (!settings.get(key)) settings.set(key, "cat");
    }
  }
}

function setLfsFilter(settings: Settings, hasLfs: boolean): void {
  for (const [kind, command] of Object.entries(LFS_COMMANDS)) settings.set(`filter.lfs.${kind}`, hasLfs ? command : "");
  settings.set("filter.lfs.required", String(hasLfs));
}

/** The default goes into the settings, so that an attempt can commit too. */
function settleIdentity(settings: Settings): Record<string, string> {
  const identity: Record<string, string> = {};
  for (const [key, fallback] of Object.entries(DEFAULT_IDENTITY)) {
    const configured = settings.get(`user.${key}`) || fallback;
    settings.set(`user.${key}`, configured);
    for (const role of ["author", "committer"]) {
      const variable = `GIT_${role}_${key}`.toUpperCase();
      identity[variable] = process.env[variable] || settings.get(`${role}.${key}`) || configured;
    }
  }
  return identity;
}

function configText(settings: Settings): string {
  const quote = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  const entries = [...settings].map(([key, value]) => {
    const [section, ...subsection] = key.split(".");
    const name = subsection.pop();
    const header = subsection.length > 0 ? `${section} ${quote(subsection.join("."))}` : section;
    return `[${header}]\n${name} = ${quote(value)}\n`;
  });
  return entries.join("");
}

async function ownAttributesOf(checkout: Git): Promise<string> {
  const file = await checkout.run(["rev-parse", "--path-format=absolute", "--git-path", OWN_ATTRIBUTES]);
  return existsSync(file) ? readFile(file, "utf8") : "";
}

function userAttributesOf(settings: Settings): Promise<string> {
  const usual = path.join(process.env.XDG_CONFIG_HOME || path.join(homedir(), ".config"), "git", "attributes");
  const file = settings.get("core.attributesfile")?.replace(/^~(?=\/)/, homedir) ?? usual;
  // Git passes over one that it cannot read, too.
  return readFile(file, "utf8").catch(() => "");
}

/** Writes the settings for the repository at `url` into its clone, from where worktrees copy them. */
export async function configureClone(git: Git, gitDir: string, url: string): Promise<CloneSettings> {
  const configFile = path.join(gitDir, "config");
  const settingsFile = path.join(gitDir, SETTINGS_FILE);
  await writeFile(settingsFile, "", { mode: 0o600 });
  if (!(await readFile(configFile, "utf8")).includes(SETTINGS_FILE)) {
    // A clone that 0.1.0 made may have the default identity here.
    await git.ask(["config", "--local", "--remove-section", "user"]);
    await appendFile(configFile, INCLUDE);
  }

  const checkout = checkoutAt(url);
  const source = checkout ? new Git(checkout) : git;
  const [settings, attributes, lfsVersion] = await Promise.all([
    readSettings(source, `^(${ADOPTED_KEYS.join("|")})$`),
    checkout ? ownAttributesOf(source) : "",
    git.ask(["lfs", "version"]),
  ]);
  const hasLfs = lfsVersion.exitCode === 0;
  const confined = new Map(settings).set("commit.gpgsign", "false");
  if (checkout) runFiltersIn(checkout, settings);
  for (const each of [settings, confined]) {
    requireFilters(each);
    setLfsFilter(each, hasLfs);
  }
  const identity = settleIdentity(settings);
  settleIdentity(confined);
  await writeFile(settingsFile, configText(settings));
  await writeFile(path.join(gitDir, OWN_ATTRIBUTES), attributes);

  const signs = (await git.ask(["config", "--type=bool", "commit.gpgSign"])).stdout === "true";
  return {
    identity,
    signs,
    hasLfs,
    attributes,
    userAttributes: await userAttributesOf(settings),
    confined: configText(confined),
  };
}
