// Finds the provider and the login that Codex itself would use, so that the relay can use them in the program's place.
import { bearer, checkedUrl, type HeldLogin, keyFromCommand } from "../relay/login.ts";
import { LoginError, type ModelApi } from "../relay/relay.ts";
import type { Provider, UserSettings } from "./settings.ts";
import { chatgptCredentials, readStoredLogin, requireLoginInFile } from "./stored-login.ts";

type Variables = Record<string, string>;
/** `defaultUrl` is where this kind of login goes if the provider names no address. */
type Credentials = Pick<ModelApi, "headers" | "onRefused"> & { defaultUrl?: string };

export interface RelayedLogin {
  api: ModelApi;
  provider: Provider;
}

const OPENAI_URL = "https://api.openai.com/v1";
const CHATGPT_URL = "https://chatgpt.com/backend-api/codex";
const REQUESTS = /^(?:POST \/(?:responses(?:\/compact)?|alpha\/search)|GET \/models)$/;
const COMMAND_LIFE_MS = 5 * 60_000;
const CURE = "Log in with `codex login`, or give the provider an env_key";

/** The providers that Codex knows without a word in config.toml. */
const BUILT_IN: Record<string, Provider> = {
  openai: {
    requires_openai_auth: true,
    env_http_headers: { "OpenAI-Organization": "OPENAI_ORGANIZATION", "OpenAI-Project": "OPENAI_PROJECT" },
  },
  ollama: { name: "Ollama", base_url: "http://localhost:11434/v1" },
  lmstudio: { name: "LM Studio", base_url: "http://localhost:1234/v1" },
};

export function findLogin(program: string, user: UserSettings, env: Variables): RelayedLogin | HeldLogin {
  const provider = BUILT_IN[user.providerId] ?? user.provider;
  if (!provider || provider.aws || provider.gateway_oauth || user.providerId.startsWith("amazon-bedrock")) {
    return { held: `The login of Codex's provider ${user.providerId}`, cure: CURE };
  }
  const credentials = credentialsFor(provider, program, user, env);
  if ("held" in credentials) return credentials;

  const given = user.providerId === "openai" ? user.openaiUrl : provider.base_url;
  const url = new URL(checkedUrl(given || credentials.defaultUrl || OPENAI_URL, "The base URL in Codex's config.toml"));
  for (const [name, value] of Object.entries(provider.query_params ?? {})) url.searchParams.set(name, value);
  const headers = async (): Promise<Variables> => ({
    ...providerHeaders(provider, env),
    ...(await credentials.headers()),
  });
  return { provider, api: { ...credentials, url: url.href, requests: REQUESTS, headers } };
}

/** All that the user's provider and stored login hold which could be a secret. */
export function secretsIn({ home, provider = {} }: UserSettings, env: Variables): string[] {
  const { OPENAI_API_KEY: key, tokens } = readStoredLogin(home);
  const stored = [key, tokens?.id_token, tokens?.access_token, tokens?.refresh_token];
  const configured = [provider.experimental_bearer_token, provider.env_key && env[provider.env_key]];
  const sent = [...Object.values(providerHeaders(provider, env)), ...Object.values(provider.query_params ?? {})];
  return [...stored, ...configured, ...sent].flatMap((value) => value || []);
}

function credentialsFor(
  provider: Provider,
  program: string,
  user: UserSettings,
  env: Variables,
): Credentials | HeldLogin {
  const { env_key: variable, experimental_bearer_token: token, auth } = provider;
  if (variable) return withKey(env[variable], `Missing environment variable: ${variable}`);
  if (token) return { headers: async () => bearer(token) };
  if (auth) {
    const lifeMs = auth.refresh_interval_ms || COMMAND_LIFE_MS;
    const command = { program: auth.command, args: auth.args ?? [], cwd: auth.cwd ?? undefined, env, lifeMs };
    return keyFromCommand({ ...command, setting: "The provider's auth.command" }, bearer);
  }
  return provider.requires_openai_auth ? openaiCredentials(program, user, env) : { headers: async () => ({}) };
}

function openaiCredentials(program: string, user: UserSettings, env: Variables): Credentials | HeldLogin {
  if (!env.CODEX_API_KEY && !env.CODEX_ACCESS_TOKEN) requireLoginInFile(user);
  const stored = readStoredLogin(user.home);
  const mode = stored.auth_mode ?? (stored.tokens && !stored.OPENAI_API_KEY ? "chatgpt" : "apikey");
  const isKey = Boolean(env.CODEX_API_KEY) || (mode === "apikey" && !env.CODEX_ACCESS_TOKEN);
  if (isKey && user.forcesChatgpt) return withKey(null, "config.toml allows only a ChatGPT login. Run `codex login`");
  if (isKey)
    return withKey(
      env.CODEX_API_KEY || stored.OPENAI_API_KEY,
      "Not logged in. Run `codex login`, or set CODEX_API_KEY",
    );
  if (env.CODEX_ACCESS_TOKEN) return { held: "A login with CODEX_ACCESS_TOKEN", cure: CURE };
  if (mode !== "chatgpt") return { held: `A Codex login of the kind ${mode}`, cure: CURE };
  return { ...chatgptCredentials(program, user.home, env), defaultUrl: CHATGPT_URL };
}

function withKey(key: string | null | undefined, ifMissing: string): Credentials {
  return {
    async headers() {
      if (!key) throw new LoginError(ifMissing);
      return bearer(key);
    },
  };
}

function providerHeaders({ http_headers, env_http_headers }: Provider, env: Variables): Variables {
  const headers = { ...http_headers };
  for (const [header, variable] of Object.entries(env_http_headers ?? {})) {
    if (env[variable]) headers[header] = env[variable];
  }
  return headers;
}
