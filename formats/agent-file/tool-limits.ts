import { z } from "zod";
import type { ToolLimits } from "../../schema/catalog/agent.ts";
import { describeVoidBan, findVoidBan, inOurCase, namesKnownTool } from "../../schema/catalog/tools.ts";
import { type Field, FileFault, faultAt, type Header } from "./fields.ts";
import { readNameList } from "./name-list.ts";
import { fromCopilot, isCopilotList } from "./tool-names.ts";

const switchesSchema = z.record(z.string(), z.boolean());
const NEGATION = /(?:^|\s)(?:except|excluding|without|but|not|no|minus)(?:\s|$)/i;
/** A word of a sentence, or the marks that start a remark. No tool's name looks so, unless it is a known one. */
const PLAIN_WORD = /^(?:\p{L}\p{Ll}*|\p{Lu}+|[/.-]+)$/u;

export function readToolLimits({ tools, disallowedTools }: Header, isCopilot: boolean, repairs: string[]): ToolLimits {
  const banned = disallowedTools ? readBans(disallowedTools, isCopilot) : [];
  const switches = switchesSchema.safeParse(tools?.value).data;
  let allowed = ["*"];
  if (tools && switches) {
    const { on, off } = readSwitches(tools, switches);
    allowed = on;
    banned.push(...off);
    repairs.push(`Line ${tools.line}: read the map in \`${tools.key}\` as lists of allowed and disallowed tools`);
  } else if (tools) {
    if (tools.value === null || tools.text?.trim() === "") {
      throw new FileFault(`Line ${tools.line}: \`${tools.key}\` is blank: write [] for no tools, or remove it for all`);
    }
    allowed = tools.text === "inherit" ? ["*"] : readTools(tools, isCopilot);
  }
  const voidBan = findVoidBan({ allowed_tools: allowed, disallowed_tools: banned });
  if (disallowedTools && voidBan) throw faultAt(disallowedTools, `cannot be read: ${describeVoidBan(voidBan)}`);
  return {
    allowed_tools: allowed.includes("*") ? [] : allowed,
    disallowed_tools: allowed.length === 0 ? ["*"] : [...new Set(banned)],
  };
}

function readBans(field: Field, isCopilot: boolean): string[] {
  // "# a note" is a comment. In `Write, #Bash` the # more likely cut the list short.
  const dropped = /^\s*#(\S.*)/s.exec(field.comment ?? "")?.[1];
  if (dropped !== undefined) {
    const isUnfinished = field.value === null || /[,;]$/.test(field.text ?? "");
    const dropsATool = dropped.split(/[^\w-]+/).some(namesKnownTool);
    if (isUnfinished || dropsATool) throw faultAt(field, "is cut short at #: remove it, or put a space after it");
  }
  return field.value === null ? [] : readTools(field, isCopilot);
}

function readTools(field: Field, isCopilot: boolean): string[] {
  const names = readNameList(field, { splitAtSpaces: true }).flatMap(splitRunOfTools);
  if (/^all(?: available)?(?: tools)?$/i.test(names.join(" "))) return ["*"];
  if (/^(?:none|no tools)$/i.test(names.join(" "))) return [];
  if (/^\*\s+\w/.test(field.text ?? "")) throw faultAt(field, "starts with *, which means every tool: remove it");
  // Read as a list, "all except Bash" would grant Bash alone.
  const isNegated = names.some((name) => NEGATION.test(name.split("(")[0] ?? ""));
  if (isNegated || hasToolInProse(field.text ?? "")) {
    throw faultAt(field, "takes only names, with commas between them: put bans in `disallowedTools`");
  }
  return [...new Set(isCopilot || isCopilotList(names) ? names.flatMap(fromCopilot) : names.map(inOurCase))];
}

const isTool = (word: string): boolean => fromCopilot(word).every(namesKnownTool);

/** One item of a YAML list, such as "Read Grep". */
function splitRunOfTools(name: string): string[] {
  const words = name.split(" ");
  return words.every(isTool) ? words : [name];
}

/** Spaces part names too, so "never Bash" would grant Bash. No list of such words could be complete. */
function hasToolInProse(text: string): boolean {
  const phrases = text.replace(/\([^()]*\)/g, "").split(/[,;]/);
  return phrases.some((phrase) => {
    const words = phrase.trim().split(/\s+/);
    return words.some(isTool) && words.some((word) => PLAIN_WORD.test(word) && !isTool(word));
  });
}

/** `{read: true, bash: false}`. If any tool is on, those that are not named are off. */
function readSwitches(field: Field, switches: Record<string, boolean>): { on: string[]; off: string[] } {
  const namesThatAre = (state: boolean): string[] =>
    readTools({ ...field, value: Object.keys(switches).filter((name) => switches[name] === state) }, false);
  const on = namesThatAre(true);
  const off = namesThatAre(false).flatMap((name) =>
    name === "Edit" && !on.includes("Write") ? fromCopilot("edit") : name,
  );
  if (off.length === 0 || off.includes("*")) return { on, off: off.filter(namesKnownTool) };
  if (on.length > 0 && !on.includes("*")) return { on, off: off.filter(namesKnownTool) };
  const unknown = off.find((name) => !namesKnownTool(name));
  if (unknown) {
    throw new FileFault(`Line ${field.line}: \`${unknown}\` is no tool that can be turned off: list the allowed tools`);
  }
  return { on: ["*"], off };
}
