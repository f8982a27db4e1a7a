// Turns the catalog's definitions into the pages that the API lists.
import { z } from "zod";
import { createSubagentIndex, type Models, type PromptSource, resolveModel } from "../../schema/catalog/agent.ts";
import type {
  AgentDefinition,
  Definition,
  ListedAgent,
  ListedSkill,
  SkillDefinition,
} from "../../schema/catalog/catalog.ts";
import { withoutInvisibles } from "../../schema/catalog/text.ts";
import { LIMITS } from "../../schema/limits.ts";
import { cutSentText, fairShare, sentBytes } from "../../schema/text.ts";
import type { Env } from "../env.ts";
import { HttpProblem } from "../http/problem.ts";
import { findText } from "./contents.ts";
import { search } from "./search.ts";
import type { Winner } from "./view.ts";

/** `textUrl` is the address of a text by its hash. Without one, `source` is the hash itself. */
export type TextUrl = ((hash: string) => string) | undefined;

type Listed = ListedSkill | ListedAgent;

/** A lock counts only in `managed`. */
function lockOf({ entry, source_type }: Omit<Winner<Definition>, "shadows">): { locked?: true } {
  return entry.locked && source_type === "managed" ? { locked: true } : {};
}

function describe({ entry, source_type, shadows }: Winner<Definition>, textUrl: TextUrl): Pick<Listed, keyof Listed> {
  const { name, description, truncated, path, body } = entry;
  const source: PromptSource = textUrl ? { type: "http", url: textUrl(body) } : { type: "database", id: body };
  return { name, description, source, source_type, truncated, path, shadows, ...lockOf({ entry, source_type }) };
}

export function describeSkill(winner: Winner<SkillDefinition>, textUrl: TextUrl): ListedSkill {
  const { folder, disable_model_invocation = false } = winner.entry;
  return {
    ...describe(winner, textUrl),
    file_count: folder?.files ?? 0,
    file_bytes: folder?.bytes ?? 0,
    disable_model_invocation,
  };
}

export function describeAgent(winner: Winner<AgentDefinition>, textUrl: TextUrl, models: Models): ListedAgent {
  const { max_steps, needs_worktree, truncated, path, line, at } = winner.entry;
  const agent = createSubagentIndex({ ...winner.entry, ...describe(winner, textUrl) });
  return {
    ...agent,
    resolved_model: resolveModel(agent, models),
    max_steps,
    needs_worktree,
    index_tokens: line?.tokens.short ?? null,
    prompt_bytes: at.bytes,
    truncated,
    path,
    shadows: winner.shadows,
    ...lockOf(winner),
  };
}

/** The cursor is the last name given, so a deploy between two pages repeats nothing and skips nothing that stayed. */
export function pageOf<Kind extends Definition>(
  winners: ReadonlyMap<string, Winner<Kind>>,
  { limit, cursor = "", q = "" }: { limit: number; cursor?: string; q?: string },
): { page: Winner<Kind>[]; next_cursor: string | null } {
  const after = new TextDecoder().decode(z.util.base64urlToUint8Array(cursor));
  const found = search(winners, q);
  const rest = q.trim() ? matchesAfter(found, after) : found.filter(({ entry }) => entry.name > after);
  const page = rest.slice(0, limit);
  const last = rest.length > limit ? page.at(-1)?.entry.name : undefined;
  return {
    page: fitDescriptions(page),
    next_cursor: last ? z.util.uint8ArrayToBase64url(new TextEncoder().encode(last)) : null,
  };
}

function matchesAfter<Kind extends Definition>(matches: Winner<Kind>[], name: string): Winner<Kind>[] {
  const position = matches.findIndex(({ entry }) => entry.name === name);
  if (name && position < 0) {
    throw new HttpProblem(409, "stale_cursor", "The cursor is from another search or an older catalog: search again");
  }
  return matches.slice(position + 1);
}

function fitDescriptions<Kind extends Definition>(page: Winner<Kind>[]): Winner<Kind>[] {
  const sizes = page.map(({ entry }) => sentBytes(entry.description));
  const share = fairShare(sizes, LIMITS.answerTextBytes);
  return page.map((winner) => {
    const description = cutSentText(winner.entry.description, share);
    return description === winner.entry.description ? winner : redescribe(winner, description, true);
  });
}

function redescribe<Kind extends Definition>(
  winner: Winner<Kind>,
  description: string,
  truncated: boolean,
): Winner<Kind> {
  return { ...winner, entry: Object.assign({}, winner.entry, { description, truncated }) };
}

const headerSchema = z.object({ description: z.string() });

export async function withWholeDescription<Kind extends Definition>(
  env: Env,
  winner: Winner<Kind>,
): Promise<Winner<Kind>> {
  if (!winner.entry.truncated) return winner;
  const { description } = headerSchema.parse(JSON.parse((await findText(env, winner.entry.header)) ?? "null"));
  return redescribe(winner, withoutInvisibles(description), false);
}
