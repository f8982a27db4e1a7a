import { isToolAllowed, type ToolLimits, toolOf } from "../../schema/catalog/agent.ts";
import type { Env } from "../env.ts";
import { findHosted } from "../forge/registry.ts";
import { readSettings } from "../settings.ts";

/** What a runner gives a read-only subtask beyond reading files. */
const RUNNER_ONLY_TOOLS = ["WebFetch", "WebSearch"];

export function hasModel(env: Env): boolean {
  return Boolean(readSettings(env).SWARMDEX_MODEL_API_KEY);
}

/** Whether the Worker can run agents itself, and read this repository for them. */
export function edgeServes(env: Env, repoUrl: string | null): boolean {
  if (!hasModel(env)) return false;
  return repoUrl === null || findHosted(env, repoUrl) !== null;
}

/** An agent needs the tools that it names. One with no list takes what there is. */
export function agentFitsEdge(agent: ToolLimits): boolean {
  return !agent.allowed_tools.some(
    (entry) => RUNNER_ONLY_TOOLS.includes(toolOf(entry).trim()) && isToolAllowed(agent, entry),
  );
}
