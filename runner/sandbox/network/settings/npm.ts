// The user's .npmrc, which npm, pnpm, Bun and Yarn 1 read.
import path from "node:path";
import ini from "ini";
import { absolutePath, type Carried, nothingCarried, readSettingsFile, urlsIn, withoutCredentials } from "./carried.ts";

const REGISTRY = /^(?:@[^:]+:)?registry$/;
const HARMLESS = /^(?:ca|before|replace-registry-host|maxsockets|fetch-[a-z-]+|min(?:imum)?-release-age)$/;
const CREDENTIAL = /(?:^|:)(?:_authToken|_auth|_password|username)$/;
const VARIABLE = /\$\{([^${}?]+)\??\}/g;
const ONLY_A_VARIABLE = /^\$\{([^${}?]+)\??\}$/;

/** @param passed The names of the variables that the runner passes to its attempts. */
export async function npmSettings(env: NodeJS.ProcessEnv, passed: readonly string[]): Promise<Carried> {
  const carried = nothingCarried();
  const kept: Record<string, unknown> = {};
  for (const [key, value] of Object.entries(await readSettings(env))) {
    const text = String(value);
    if (CREDENTIAL.test(key)) {
      // `${NPM_TOKEN}` holds no token. Yarn fails on it where the variable is not set.
      if (passed.includes(ONLY_A_VARIABLE.exec(text)?.[1] ?? "")) kept[key] = text;
    } else if (REGISTRY.test(key)) {
      const url = withoutCredentials(expand(text, env));
      kept[key] = url;
      carried.registries.push(...urlsIn(url));
    } else if (key === "cafile" && typeof value === "string" && value !== "") {
      const file = absolutePath(expand(value, env), env);
      kept[key] = file;
      carried.certificates.push(file);
    } else if (HARMLESS.test(key) || isSwitch(key, value)) {
      kept[key] = value;
    }
  }
  if (Object.keys(kept).length > 0) carried.homeFiles[".npmrc"] = ini.stringify(kept);
  return carried;
}

/** Such as `ignore-scripts=true`. The sandbox has its own proxy, and its cache starts empty. */
function isSwitch(key: string, value: unknown): boolean {
  return typeof value === "boolean" && /^[a-z][a-z-]*$/.test(key) && !/proxy$|^offline$/.test(key);
}

/** The global file, under the user's, under the variables: npm's own order. */
async function readSettings(env: NodeJS.ProcessEnv): Promise<Record<string, unknown>> {
  const variables: Record<string, string> = {};
  for (const [name, value] of Object.entries(env)) {
    const key = /^npm_config_(.+)$/i.exec(name)?.[1];
    if (key && value) variables[key.toLowerCase().replace(/(?!^)_/g, "-")] = value;
  }
  const prefix = variables.prefix ?? path.dirname(path.dirname(process.execPath));
  const files = [variables.globalconfig ?? path.join(prefix, "etc/npmrc"), variables.userconfig ?? "~/.npmrc"];
  const texts = await Promise.all(files.map((file) => readSettingsFile(absolutePath(file, env))));
  // `npm start` and `npx` export settings of their own project, which are not the user's.
  const wanted = Object.entries(variables).filter(([key]) => REGISTRY.test(key) || key === "cafile");
  return Object.assign({}, ...texts.map((text) => ini.parse(text)), Object.fromEntries(wanted));
}

function expand(value: string, env: NodeJS.ProcessEnv): string {
  return value.replace(VARIABLE, (written, name: string) => env[name] ?? (written.endsWith("?}") ? "" : written));
}
