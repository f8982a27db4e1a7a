// An agent without limits has every tool. This refuses a file in which a limit was written, but not as a key of the
// header: inside the description, under another key, without its colon, or below the closing line.

import { BUILT_IN_TOOLS } from "../../schema/catalog/tools.ts";
import { FileFault, type LimitKey, lettersOf, limitKeyOf, limitResembling } from "./fields.ts";
import type { Frontmatter } from "./frontmatter.ts";
import { resemblesGuardEvent } from "./guards.ts";
import { markExamples } from "./recovery.ts";

const TOOL = `(?:${BUILT_IN_TOOLS.join("|")})`;
const NAMES_A_TOOL = new RegExp(`\\b${TOOL}\\b`);
const KEY_AT_START = /^[\s-]*["']?([a-z][\w -]{2,24}?)["']? {0,8}[:=：]/i;
/** Two lines run together, as in `description: Reads code. tools: Read, Grep`. */
const KEY_WITHIN = new RegExp(`\\b([\\w-]{0,12}[Tt]ools): {0,8}\\[?["']?${TOOL}["']?(?:[,(\\]]|\\s*$)`);
/** A word and the rest of its line: parted by a colon, or by a space where the colon is lost or out of place. */
const WORD_AND_REST = [/^[\s-]*([^\s:=]{3,32})\s*[:=](.*)$/s, /^[\s-]*(\S{3,32})(\s.*|)$/s];
const TOOL_LIST = new RegExp(`^[[{"']*(?:mcp__|${TOOL}(?:["'\\]]*$|["']?[,(:]| ${TOOL}\\b))`, "i");
/** What follows each key when it limits, and is no prose. */
const LIMITING_VALUE: Record<LimitKey, RegExp> = {
  tools: TOOL_LIST,
  disallowedTools: TOOL_LIST,
  readonly: /^(?:true|yes|on)$/i,
  permissionMode: /^\W?plan\W?$/i,
  sandbox_mode: /^\W?read.?only\W?$/i,
  permission: /^(?:deny|ask|\{.*\b(?:deny|ask)\b.*)$/,
  hooks: /^\{.*PreToolUse/,
  maxTurns: /^\d+$/,
};
/** What is under these has been read, or has a `tools` of its own. */
const NESTING_KEYS = /^(?:mcpservers|hooks?|handoffs|permissions?)$/;
/** A switch that is turned on. Lost, it would pass for "no". */
const SWITCH_ON = /^[\s-]*["']?(locked|disable.?model.?invocation)["']? {0,8}[:=：]\s*["']?(?:true|yes|on|1)["']?\s*$/i;

/** `limits` are those that this kind of file can set. */
export function refuseLostLimits({ lines, fields, repairs, body }: Frontmatter, limits: readonly LimitKey[]): void {
  const present = new Set(fields.map(({ key }) => limitKeyOf(key)));
  const writtenKeys = new Set(fields.map(({ key }) => lettersOf(key)));
  /** The limit that was found in `line`, or else its switch, if the header lacks that key. */
  const lostKeyIn = (line: string, limit: LimitKey | undefined): string | undefined => {
    if (limit && limits.includes(limit) && !present.has(limit)) return limit;
    const key = SWITCH_ON.exec(line)?.[1];
    return key && !writtenKeys.has(lettersOf(key)) ? key : undefined;
  };
  const isValidYaml = repairs.length === 0;
  const inExample = markExamples(lines);
  const keyAt = new Map(fields.map(({ line, key }) => [line, key]));
  let owner = "";
  for (const [index, line] of lines.entries()) {
    const startedKey = keyAt.get(index + 1);
    owner = startedKey ?? owner;
    const isNested = NESTING_KEYS.test(lettersOf(owner)) && line.startsWith(" ");
    if (isNested || line.trimStart().startsWith("#") || (isValidYaml && inExample[index])) continue;
    // A key of the header has been read, or is refused as a near miss.
    if (startedKey !== undefined && limitResembling(startedKey)) continue;
    const isHalfAKey = !isValidYaml && /^[\w-]+$/.test(line);
    const joined = isHalfAKey ? limitIn(line + (lines[index + 1] ?? ""), true) : undefined;
    if (joined && limits.includes(joined)) {
      throw new FileFault(`Line ${index + 1}: a key is broken across two lines, so it would limit nothing: join them`);
    }
    const opensBlock = /^\s+\S|^- /.test(lines[index + 1] ?? "") && !inExample[index];
    const limit = toolsKeyIn(line, isValidYaml) ?? limitIn(line, opensBlock && !isValidYaml);
    const key = lostKeyIn(line, limit);
    if (key) {
      throw new FileFault(
        `Line ${index + 1}: \`${key}\` is not a key here, so it would limit nothing: give the header a \`${key}:\` line of its own, not indented`,
      );
    }
  }
  for (const line of strayHeaderLines(body)) {
    const limit = /^[a-z][\w-]{2,24}:/.test(line) ? (toolsKeyIn(line, true) ?? limitIn(line, true)) : undefined;
    const key = lostKeyIn(line, limit);
    if (key) {
      throw new FileFault(`Line ${lines.length}: the header ends here, above \`${key}\`: move that into the header`);
    }
  }
}

/** `tools` or `disallowedTools`, if the line has it as a key, whatever follows. */
function toolsKeyIn(line: string, isValidYaml: boolean): LimitKey | undefined {
  const atStart = KEY_AT_START.exec(line)?.[1] ?? "";
  // "Tools: Terraform, Helm" is prose.
  const isKey = /^[a-z]/.test(atStart) || NAMES_A_TOOL.test(line);
  const within = isValidYaml ? "" : (KEY_WITHIN.exec(line)?.[1] ?? "");
  return [isKey ? atStart : "", within].map(limitKeyOf).find((key) => key === "tools" || key === "disallowedTools");
}

/** The limiting key that a line was meant to be: it starts with something like one, and goes on as one would. */
function limitIn(line: string, mayOpenBlock: boolean): LimitKey | undefined {
  for (const pattern of WORD_AND_REST) {
    const [, word = "", rest = ""] = pattern.exec(line) ?? [];
    const value = rest.trim();
    if (value === "" && mayOpenBlock && resemblesGuardEvent(word)) return "hooks";
    const key = limitResembling(word);
    if (!key) continue;
    const isLimit = value === "" ? mayOpenBlock && !/^[A-Z]/.test(word) : LIMITING_VALUE[key].test(value);
    if (isLimit) return key;
  }
  return undefined;
}

/** The start of the prompt, as far as it could be the rest of a header that a stray `---` ended. */
function strayHeaderLines(body: string): string[] {
  const end = /^(?:---|#|```|~~~)/m.exec(body);
  return end?.[0] === "---" ? body.slice(0, end.index).split("\n") : body.split("\n", 1);
}
