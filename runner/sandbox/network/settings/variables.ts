// The settings that package managers take from variables, and those that `go env -w` saved.
import path from "node:path";
import { type Carried, configHomeOf, nothingCarried, readSettingsFile, urlsIn, withoutCredentials } from "./carried.ts";

const anyOf = (...patterns: string[]): RegExp => new RegExp(`^(?:${patterns.join("|")})$`, "i");

const REGISTRY = anyOf(
  "NPM_CONFIG_REGISTRY|YARN_REGISTRY|YARN_NPM_REGISTRY_SERVER|COREPACK_NPM_REGISTRY",
  "PIP_(?:EXTRA_)?INDEX_URL|UV_(?:EXTRA_)?INDEX_URL|UV_(?:DEFAULT_)?INDEX",
  "CARGO_REGISTRIES_\\w+_INDEX|GOPROXY|GOSUMDB",
);
const CERTIFICATES = anyOf(
  "SSL_CERT_(?:FILE|DIR)|NODE_EXTRA_CA_CERTS|(?:REQUESTS|CURL)_CA_BUNDLE|PIP_CERT|CARGO_HTTP_CAINFO",
);
const HARMLESS = anyOf("PIP_TRUSTED_HOST|GOPRIVATE|GONOPROXY|GONOSUMDB");

export async function variableSettings(env: NodeJS.ProcessEnv): Promise<Carried> {
  const carried = nothingCarried();
  for (const [name, value] of [...(await savedByGo(env)), ...Object.entries(env)]) {
    if (!value || ![REGISTRY, CERTIFICATES, HARMLESS].some((kind) => kind.test(name))) continue;
    carried.variables[name] = withoutCredentials(value);
  }
  for (const [name, value] of Object.entries(carried.variables)) {
    if (REGISTRY.test(name)) carried.registries.push(...urlsIn(name === "GOPROXY" ? withSchemes(value) : value));
    if (CERTIFICATES.test(name)) carried.certificates.push(...value.split(path.delimiter).filter(path.isAbsolute));
  }
  return carried;
}

async function savedByGo(env: NodeJS.ProcessEnv): Promise<[string, string][]> {
  const text = await readSettingsFile(env.GOENV || path.join(configHomeOf(env), "go/env"));
  return [...text.matchAll(/^(GO\w+)=(.*)$/gm)].map(([, name = "", value = ""]) => [name, value]);
}

/** Go reads `goproxy.example,direct` as an HTTPS address and a keyword. */
function withSchemes(proxies: string): string {
  const entries = proxies.split(/[,|]/).map((entry) => entry.trim());
  return entries.map((entry) => (entry.includes(".") && !entry.includes(":/") ? `https://${entry}` : entry)).join(",");
}
