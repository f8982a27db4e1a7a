import { Document, visit } from "yaml";
import { listSome } from "../../schema/text.ts";
import { meaningOf } from "../catalog/fields.ts";
import { inOurCase } from "../catalog/tool-names.ts";
import { stemOf } from "./paths.ts";
import type { AgentFile, SkillFile } from "./source.ts";

type Header = Record<string, unknown>;

export interface Rendered {
  content: string;
  notes: string[];
}

/** Every pulled file starts so. Without it, a file is not ours, whatever the record says. */
export const OPENING = "---\n# Written by swarmdex pull, which leaves this file alone once it is edited.\n";

// Keys are compared in lower case, by their letters alone.
const COMMAND_KEY = /^(?:hooks?|mcpservers?|permissions?modes?)$/;
/** In a skill this is no limit: it lets tools, and the commands inlined in its text, run without asking. */
const SKILL_GRANT_KEY = /^allow(?:ed)?tools?$/;
const SHARED_KEY = /^(?:name|description)$/;
/** A parser may lift what is under these into the header itself. */
const MERGING_KEYS = ["<<", "__proto__"];

const CLAUDE_MODEL = /^(?:inherit|sonnet|opus|haiku)\b|claude-/i;
/** Some readers end a header at the first `---`, even inside a value, and would then miss the limits below it. */
const UNSAFE = /-(?=--)|[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

const lettersOf = (key: string): string =>
  key
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[^a-z]/g, "");
const unlessEmpty = (list: string[]): string[] | undefined => (list.length > 0 ? list : undefined);

export function renderAgent(agent: AgentFile, hostedSkills: ReadonlySet<string>, allowCommands: boolean): Rendered {
  const name = /^-|:/.test(agent.name.normalize("NFKC")) ? stemOf(agent.name) : agent.name;
  const hasNoTools = agent.disallowed_tools.includes("*");
  // Claude Code would not apply a ban on `bash` to `Bash`.
  const bans = new Set(agent.disallowed_tools.flatMap((ban) => [ban, inOurCase(ban)]));
  const known = {
    name,
    description: agent.description,
    // The catalog's empty list means every tool. Claude Code's means none.
    tools: hasNoTools ? [] : unlessEmpty(agent.allowed_tools),
    disallowedTools: hasNoTools ? undefined : unlessEmpty([...bans]),
    model: agent.model ?? undefined,
    model_type: agent.model_type ?? undefined,
    skills: unlessEmpty(agent.skills.map((skill) => (hostedSkills.has(skill) ? stemOf(skill) : skill))),
    maxTurns: agent.max_steps ?? undefined,
    isolation: agent.needs_worktree ? "worktree" : undefined,
  };
  const others = Object.entries(agent.file.header).filter(([key]) => !meaningOf(lettersOf(key)));
  const rendered = render(known, others, allowCommands ? [] : [COMMAND_KEY], agent.file.body);
  if (name !== agent.name) rendered.notes.push(`Named ${name}, since Claude Code refuses the name "${agent.name}"`);
  if (agent.model && !CLAUDE_MODEL.test(agent.model)) {
    rendered.notes.push(`Claude Code may not know the model "${agent.model}"`);
  }
  const missing = agent.skills.filter((skill) => !hostedSkills.has(skill));
  if (missing.length > 0) rendered.notes.push(`The catalog lacks its skills ${listSome(missing)}`);
  return rendered;
}

export function renderSkill({ name, description, file }: SkillFile, allowCommands: boolean): Rendered {
  const barred = allowCommands ? [] : [COMMAND_KEY, SKILL_GRANT_KEY];
  const stem = stemOf(name);
  const rendered = render({ name: stem, description }, Object.entries(file.header), barred, file.body);
  if (stem !== name) rendered.notes.push(`"${name}" is named ${stem}, since Claude Code finds a skill by its folder`);
  return rendered;
}

function render(known: Header, others: [string, unknown][], barred: RegExp[], body: string): Rendered {
  const isBarred = (key: string): boolean => barred.some((pattern) => pattern.test(lettersOf(key)));
  const kept = others.filter(([key]) => !SHARED_KEY.test(lettersOf(key)) && !MERGING_KEYS.includes(key));
  const leftOut = kept.map(([key]) => key).filter(isBarred);
  const fields = [...Object.entries(known), ...kept.filter(([key]) => !isBarred(key))];
  return {
    content: `${OPENING}${toYaml(new Map(fields))}---\n\n${body}\n`,
    notes: leftOut.length > 0 ? [`Left out ${leftOut.join(", ")}, which --allow-commands would keep`] : [],
  };
}

/** Each value on one line, and read the same by YAML 1.1 and 1.2. */
function toYaml(fields: Map<string, unknown>): string {
  const document = new Document(fields, { compat: "yaml-1.1", aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value === "string" && (node.value.search(UNSAFE) >= 0 || /[\n\t]/.test(node.value))) {
        node.type = "QUOTE_DOUBLE";
      }
    },
  });
  return document
    .toString({ lineWidth: 0, blockQuote: false, doubleQuotedAsJSON: true })
    .replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
