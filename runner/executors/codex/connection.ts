// What one attempt's Codex is given in order to reach its model.
import { existsSync } from "node:fs";
import path from "node:path";
import { omitVariables } from "../../environment.ts";
import type { Execution } from "../executor.ts";
import { loginEnvironment, refuseInSandbox } from "../relay/login.ts";
import { openRelay, type Relay } from "../relay/relay.ts";
import { bypassForRelay } from "../relay/upstream.ts";
import { isLoginVariable } from "./environment.ts";
import { findLogin, type RelayedLogin } from "./login.ts";
import type { UserSettings } from "./settings.ts";

interface Connection {
  env: Record<string, string>;
  /** Keys of config.toml. */
  config: object;
  /** The user's files to link into the attempt's CODEX_HOME. */
  files: string[];
  /** Missing if there is no relay. */
  setback?: Relay["setback"];
  close(): Promise<void>;
}

/** Linked and not copied, so that a token which Codex renews is renewed for the user too. */
const LOGIN_FILES = ["auth.json", "auth.lock"];
/** A provider's keys that say how it behaves. Any other may hold a login, or lead past the relay. */
const BEHAVIOUR_KEYS = [
  "wire_api",
  "request_max_retries",
  "stream_max_retries",
  "stream_idle_timeout_ms",
  "supports_standalone_web_search",
];
const AZURE_HOST = /\.azure(?:\.\w+|-api\.net|fd\.net)$/;

export async function connect(program: string, user: UserSettings, execution: Execution): Promise<Connection> {
  const { place, env } = execution;
  const runnersEnv = loginEnvironment(execution);
  const login = findLogin(program, user, runnersEnv);
  if ("held" in login) {
    refuseInSandbox(login, place);
    const files = LOGIN_FILES.map((name) => path.join(user.home, name)).filter(existsSync);
    return { env, config: user.loginConfig, files, close: async () => {} };
  }
  const relay = await openRelay(login.api, { ...execution, env: runnersEnv });
  const withoutLogin = omitVariables(env, (name) => isLoginVariable(name, user.loginVariables));
  return {
    env: { ...withoutLogin, ...bypassForRelay(env), CODEX_API_KEY: relay.placeholder },
    config: user.providerId === "openai" ? { openai_base_url: relay.url } : providerConfig(login, relay),
    files: [],
    setback: relay.setback,
    close: relay.close,
  };
}

function providerConfig({ provider, api }: RelayedLogin, relay: Relay): object {
  // Codex knows Azure by this name or by the address, and the address is now the relay's.
  const name = AZURE_HOST.test(new URL(api.url).hostname) ? "azure" : provider.name;
  const behaviour = Object.fromEntries(BEHAVIOUR_KEYS.map((key) => [key, provider[key]]));
  const relayed = { ...behaviour, name, base_url: relay.url, env_key: "CODEX_API_KEY" };
  return { model_provider: "relay", model_providers: { relay: relayed } };
}
