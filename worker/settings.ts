import type { Models } from "../schema/catalog/agent.ts";
import { describeIssues } from "../schema/problem.ts";
import { pickSettings, type Settings, settingsSchema } from "../schema/settings.ts";
import type { Env } from "./env.ts";
import { HttpProblem } from "./http/problem.ts";

const parsed = new WeakMap<Env, Settings>();

export function readSettings(env: Env): Settings {
  const known = parsed.get(env);
  if (known) return known;
  const result = settingsSchema.safeParse(pickSettings(env));
  if (!result.success) throw new HttpProblem(503, "bad_setting", describeIssues(result.error));
  parsed.set(env, result.data);
  return result.data;
}

/** What the server's links begin with. Behind a proxy, the request's own address is not the one that people use. */
export function publicOrigin(env: Env, requestUrl: string): string {
  return readSettings(env).SWARMDEX_PUBLIC_URL ?? new URL(requestUrl).origin;
}

export function readModels(env: Env): Models {
  const settings = readSettings(env);
  return {
    primary: settings.SWARMDEX_MODEL_PRIMARY,
    small: settings.SWARMDEX_MODEL_SMALL,
    reasoning: settings.SWARMDEX_MODEL_REASONING,
  };
}
