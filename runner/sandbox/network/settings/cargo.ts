// The registries and mirrors in the user's Cargo configuration.
import path from "node:path";
import { parse, stringify } from "smol-toml";
import { z } from "zod";
import {
  absolutePath,
  type Carried,
  homeOf,
  nothingCarried,
  readSettingsFile,
  urlsIn,
  withoutCredentials,
} from "./carried.ts";

const url = z.string().transform(withoutCredentials).optional();
const text = z.string().optional();

const source = z.object({
  registry: url,
  "replace-with": text,
  directory: text,
  "local-registry": text,
  git: url,
  branch: text,
  tag: text,
  rev: text,
});

/** Parsing drops every other key, `token` among them. */
const cargoConfig = z.object({
  registry: z.object({ default: text }).optional(),
  registries: z.record(z.string(), z.object({ index: url, protocol: text })).optional(),
  source: z.record(z.string(), source).optional(),
  http: z.object({ cainfo: text }).optional(),
});

export async function cargoSettings(env: NodeJS.ProcessEnv): Promise<Carried> {
  const carried = nothingCarried();
  const config = await readConfig(env.CARGO_HOME || path.join(homeOf(env), ".cargo"));
  if (Object.keys(config).length === 0) return carried;

  for (const { index } of Object.values(config.registries ?? {})) carried.registries.push(...urlsIn(index ?? ""));
  for (const { registry } of Object.values(config.source ?? {})) carried.registries.push(...urlsIn(registry ?? ""));
  if (config.http?.cainfo) {
    config.http.cainfo = absolutePath(config.http.cainfo, env);
    carried.certificates.push(config.http.cainfo);
  }
  carried.homeFiles[".cargo/config.toml"] = stringify(config);
  return carried;
}

async function readConfig(folder: string): Promise<z.infer<typeof cargoConfig>> {
  // Where both exist, Cargo reads the one without an extension.
  for (const file of [path.join(folder, "config"), path.join(folder, "config.toml")]) {
    const written = await readSettingsFile(file);
    if (written === "") continue;
    try {
      return cargoConfig.parse(parse(written));
    } catch {
      // The parser's own message quotes lines of the file, which may hold a token.
      throw new Error(`${file} is not a valid Cargo configuration`);
    }
  }
  return {};
}
