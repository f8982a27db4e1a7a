// What one attempt's Claude Code is given in order to reach its model.
import { writeFile } from "node:fs/promises";
import path from "node:path";
import { omitVariables } from "../../environment.ts";
import type { Execution } from "../executor.ts";
import { loginEnvironment, refuseInSandbox } from "../relay/login.ts";
import { openRelay, type Relay } from "../relay/relay.ts";
import { bypassForRelay } from "../relay/upstream.ts";
import { isLoginVariable } from "./environment.ts";
import { findLogin } from "./login.ts";
import { cloudOf, providerIn } from "./providers.ts";
import type { UserSettings } from "./settings.ts";

type Variables = Record<string, string>;

export interface Connection {
  env: Variables;
  settings: object;
  /** Missing if there is no relay. */
  setback?: Relay["setback"];
  close(): Promise<void>;
}

/** `folder` is the attempt's own, and takes the place of the user's `~/.claude`. */
export async function connect(
  program: string,
  user: UserSettings,
  folder: string,
  execution: Execution,
): Promise<Connection> {
  const { place, env } = execution;
  const { env: settingsEnv, ...loginSettings } = user.login;
  const runnersEnv = { ...loginEnvironment(execution), ...settingsEnv };
  const login = findLogin(program, user, runnersEnv);
  const given = { ...env, ...omitVariables(settingsEnv, (name) => cloudOf(name) !== undefined) };
  const withoutLogin = {
    ...omitVariables(given, isLoginVariable),
    CLAUDE_CONFIG_DIR: folder,
    // Those requests go past the relay, where the placeholder opens nothing.
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  };

  if (login && "api" in login) {
    const relay = await openRelay(login.api, { ...execution, env: runnersEnv });
    const toRelay = login.variablesFor(relay);
    // With these, a project's own tests would call the model, and the budget would not count that.
    const hiding = await hideFromShell(Object.keys(toRelay), folder);
    return {
      env: { ...withoutLogin, ...toRelay, ...hiding, ...bypassForRelay(given) },
      // WebFetch would first ask api.anthropic.com about the host. In a sandbox, the runner's list of hosts decides.
      settings: { modelOverrides: loginSettings.modelOverrides, skipWebFetchPreflight: place.confines },
      setback: relay.setback,
      close: relay.close,
    };
  }

  if (login) refuseInSandbox(login, place);
  // Whether it can work with no login is for the program to say, since `--claude-program` may name a wrapper.
  if (place.confines) return { env: withoutLogin, settings: {}, close: async () => {} };
  // The program logs in by itself, as it must with the macOS keychain.
  const cloud = providerIn(runnersEnv)?.cloud;
  const isOfOtherCloud = (name: string): boolean => cloudOf(name) !== undefined && cloudOf(name) !== cloud;
  const ownEnv = { ...env, ...omitVariables(settingsEnv, isOfOtherCloud) };
  const hidden = Object.keys(runnersEnv).filter((name) => isLoginVariable(name) || (cloud && cloudOf(name) === cloud));
  const hiding = await hideFromShell(hidden, folder);
  return { env: { ...ownEnv, ...hiding }, settings: loginSettings, close: async () => {} };
}

/** Gives the variable that has Claude Code unset `names` before each of the agent's commands. */
async function hideFromShell(names: readonly string[], folder: string): Promise<Variables> {
  const shellPrelude = path.join(folder, "hide-login.sh");
  await writeFile(shellPrelude, names.map((name) => `unset ${name}\n`).join(""));
  return { CLAUDE_ENV_FILE: shellPrelude };
}
