// The user's pip.conf.
import path from "node:path";
import {
  absolutePath,
  type Carried,
  configHomeOf,
  homeOf,
  nothingCarried,
  readSettingsFile,
  urlsIn,
  withoutCredentials,
} from "./carried.ts";

type Sections = Map<string, Map<string, string>>;

const INDEXES = ["index-url", "extra-index-url", "find-links"];
const HARMLESS = ["trusted-host", "timeout", "retries", "only-binary", "require-hashes", "break-system-packages"];

export async function pipSettings(env: NodeJS.ProcessEnv): Promise<Carried> {
  const sections: Sections = new Map();
  for (const file of settingsFiles(env)) readInto(sections, await readSettingsFile(file));

  const carried = nothingCarried();
  const lines: string[] = [];
  for (const [section, settings] of sections) {
    lines.push(`[${section}]`);
    for (const [key, value] of settings) {
      if (INDEXES.includes(key)) {
        lines.push(`${key} = ${withoutCredentials(value)}`);
        carried.registries.push(...urlsIn(value));
      } else if (key === "cert" && value !== "") {
        lines.push(`cert = ${absolutePath(value, env)}`);
        carried.certificates.push(absolutePath(value, env));
      } else if (HARMLESS.includes(key)) {
        lines.push(`${key} = ${value}`);
      }
    }
  }
  if (lines.length > 0) carried.homeFiles[".config/pip/pip.conf"] = `${lines.join("\n")}\n`;
  return carried;
}

/** In pip's order: a later file wins. */
function settingsFiles(env: NodeJS.ProcessEnv): string[] {
  if (env.PIP_CONFIG_FILE === "/dev/null") return [];
  const system = ["/etc/xdg/pip/pip.conf", "/etc/pip.conf"];
  if (env.PIP_CONFIG_FILE) return [...system, env.PIP_CONFIG_FILE];
  return [...system, path.join(homeOf(env), ".pip/pip.conf"), path.join(configHomeOf(env), "pip/pip.conf")];
}

/** Python's dialect, which `ini` does not read: `key: value` is a setting too, and a deeper line continues a value. */
function readInto(sections: Sections, text: string): void {
  let settings = new Map<string, string>();
  let open: { key: string; indent: number } | undefined;
  for (const line of text.split("\n")) {
    const content = line.trim();
    if (content === "" || /^[#;]/.test(content)) continue;
    const indent = line.search(/\S/);
    const section = /^\[(.+)\]/.exec(content)?.[1];
    const [, name, value = ""] = /^([^=:]+)[=:](.*)$/.exec(content) ?? [];
    if (open && indent > open.indent) {
      settings.set(open.key, `${settings.get(open.key)} ${content}`.trim());
    } else if (section) {
      settings = sections.get(section) ?? new Map();
      sections.set(section, settings);
      open = undefined;
    } else if (name) {
      open = { key: name.trim().toLowerCase().replaceAll("_", "-").replace(/^--/, ""), indent };
      settings.set(open.key, value.trim());
    }
  }
}
