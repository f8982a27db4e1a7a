// A key that swarmdex does not know has no effect. This refuses one that was plainly meant to limit the agent.
import { canWrite, type ToolLimits, toolOf } from "../../schema/catalog/agent.ts";
import { BUILT_IN_TOOLS, inOurCase, namesKnownTool } from "../../schema/catalog/tools.ts";
import { resembles } from "../../schema/near-miss.ts";
import {
  AGENT_LIMITS,
  type Field,
  faultAt,
  isKnownKey,
  type LimitKey,
  lettersOf,
  limitResembling,
  SKILL_LIMITS,
  wordsIn,
} from "./fields.ts";
import { resemblesGuardEvent } from "./guards.ts";

const BAN_WORDS = "deny denied disallow disallowed forbid forbidden banned denylist blocklist blacklist".split(" ");
const LIKE_A_BAN =
  /^(?:dis(?:all|abl)|den|no(?!te)|un(?!it)|ex(?:cl|cept)|bl(?:ack|ock(?!s$))|ban|forb|restr|prohib|never|without|avoid|ask)|(?:den(?:y|ied)|disallowed|disabled|blocked|excluded?)$/;
const LIKE_A_GRANT = /t[o0]+l|allow|only|permit|whitelist/;
/** These describe an agent, and may well say "Bash" or "read-only". */
const DESCRIBES =
  /^(?:tags?|keywords?|categor(?:y|ies)|languages?|title|displayname|role|type|kind|entity|expertise|toolchain|shell|agents?)$/;
const SWITCHED_TOOL = /^(?:can|allow|enable|use)?(?:bash|shell|edit|write|webfetch|websearch)(?:access)?$/;
const BANNED_TOOL = /^(?:no|deny|disable|disallow|block)(?:bash|shell|edit|write|webfetch|websearch)$/;
const LIST_OF_SCOPES = /^(?:(?:dis)?allow(?:ed)?|den(?:y|ied)|forbidden|blocked|banned)(?:command|path|file|domain)s?$/;

const WRITE_A_LIMIT = "would limit nothing: write `tools` or `disallowedTools`";

export function refuseUnknownLimits(fields: readonly Field[], limits: ToolLimits): void {
  for (const field of fields) {
    const cause = isKnownKey(field.key) ? null : whyMeantAsLimit(field, limits);
    if (cause) throw faultAt(field, cause);
  }
}

/** A skill's other keys say nothing of what an agent may do. */
export function refuseMisspeltSkillLimits(fields: readonly Field[]): void {
  for (const field of fields) {
    const cause = isKnownKey(field.key) ? null : whyMisspelt(field, SKILL_LIMITS);
    if (cause) throw faultAt(field, cause);
  }
}

function whyMisspelt({ key, value }: Field, limits: readonly LimitKey[]): string | null {
  const meant = limitResembling(key);
  // "books" is a word of its own. If it holds a guard, the next rule refuses it.
  const isOtherWord = meant === "hooks" && /^[^h]ooks$/.test(lettersOf(key));
  if (meant && limits.includes(meant) && !isOtherWord) return `would limit nothing: write \`${meant}\``;
  if (keysIn({ [key]: value }).some(resemblesGuardEvent))
    return "would guard nothing here: put the guard under `hooks:`";
  return null;
}

function whyMeantAsLimit(field: Field, limits: ToolLimits): string | null {
  const misspelt = whyMisspelt(field, AGENT_LIMITS);
  if (misspelt) return misspelt;
  const { key, value, text } = field;
  const letters = lettersOf(key);
  if (text === "deny" || (SWITCHED_TOOL.test(letters) && /^(?:ask|false|no|off)$/i.test(text ?? ""))) {
    return "would limit nothing here: indent it under `tools:` or `permission:`";
  }
  if (BANNED_TOOL.test(letters) && value !== false) return WRITE_A_LIMIT;
  if (DESCRIBES.test(letters)) return null;
  const saysReadOnly = lettersOf(text ?? "") === "readonly" || (letters === "mode" && text === "plan");
  if (saysReadOnly && canWrite(limits)) return "would limit nothing: write `readonly: true`";

  const entries = wordsIn(value).flatMap(entriesOf);
  if (entries.length === 0) return null;
  if (LIST_OF_SCOPES.test(letters)) return `${WRITE_A_LIMIT}, with a scope such as Bash(rm:*) or Read(.env)`;
  if (BAN_WORDS.some((word) => resembles(letters, word))) return WRITE_A_LIMIT;
  const namesATool = entries.some((entry) => namesKnownTool(inOurCase(entry)) || entry === "shell");
  if (namesATool && LIKE_A_BAN.test(letters)) return WRITE_A_LIMIT;
  // Beside `tools`, any other list of tools says no more than `tools` does.
  if (limits.allowed_tools.length > 0 || limits.disallowed_tools.includes("*")) return null;
  const isListOfTools = entries.every((entry) => BUILT_IN_TOOLS.includes(toolOf(entry)));
  return isListOfTools || (namesATool && LIKE_A_GRANT.test(letters)) ? WRITE_A_LIMIT : null;
}

/** "Read, Bash(git log:*)" and "Read Grep" are two entries each. A sentence is one. */
function entriesOf(text: string): string[] {
  const bare = text.replace(/\([^()]*\)/g, "");
  const words = bare.split(/[\s,;]+/).filter(Boolean);
  if (words.every((word) => namesKnownTool(inOurCase(word)))) return words;
  return bare.split(/[,;]/).map((entry) => entry.trim());
}

function keysIn(value: unknown): string[] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => [key, ...keysIn(inner)]);
}
