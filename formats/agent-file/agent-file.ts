// Reads one Markdown file into the definition of an agent or a skill, or says why it cannot.
import {
  type AgentDefinition,
  CATALOG_LIMITS,
  type Definition,
  newDefinitionSchema,
} from "../../schema/catalog/catalog.ts";
import { COPILOT_SUFFIX, isCopilotFile, isSkillFile, nameFromPath, SKILL_FILE } from "../../schema/catalog/paths.ts";
import { saysReadOnly } from "../../schema/catalog/read-only.ts";
import { hasInvisibles, withoutInvisibles } from "../../schema/catalog/text.ts";
import { formatBytes, LIMITS } from "../../schema/limits.ts";
import { type Effort, effortSchema } from "../../schema/model-options.ts";
import { resembles } from "../../schema/near-miss.ts";
import { describeIssues } from "../../schema/problem.ts";
import { byteLength, listSome, oneLine } from "../../schema/text.ts";
import { continuesSentence } from "../hash-in-prose.ts";
import { sha256 } from "../sha256.ts";
import {
  AGENT_LIMITS,
  type Field,
  FileFault,
  faultAt,
  type Header,
  lettersOf,
  pickKnown,
  SKILL_LIMITS,
} from "./fields.ts";
import { type Frontmatter, parseFrontmatter } from "./frontmatter.ts";
import { saysLocked } from "./locked.ts";
import { refuseLostLimits } from "./lost-limits.ts";
import { readNameList } from "./name-list.ts";
import { applyPermissions } from "./permissions.ts";
import { descriptionFromText, disablesModelInvocation, withoutHeader } from "./skill-header.ts";
import { bansOfSkill, toolsGuardedIn } from "./stored.ts";
import { readToolLimits } from "./tool-limits.ts";
import { refuseMisspeltSkillLimits, refuseUnknownLimits } from "./unknown-keys.ts";

export const TOO_LARGE = `The file is larger than the limit of ${formatBytes(LIMITS.fileBytes)}`;

export type Reading =
  | { status: "loaded" | "repaired"; definition: Definition; header: string; body: string; message: string | null }
  | { status: "skipped" | "refused"; name: string | null; message: string };

const REPAIRS_SHOWN = 5;
const TAKES_TOOLS = /: withheld | as a ban on /;
const NO_HEADER =
  "No header. To make it an agent, start the file with four lines: ---, name: NAME, description: TEXT, ---";

/** One Markdown file as an agent or, if it is a SKILL.md, a skill. `file` has forward slashes. Does no I/O. */
export function readAgentFile(file: string, content: Uint8Array): Reading {
  let name: string | null = null;
  try {
    const text = decode(content);
    const frontmatter = parseFrontmatter(text) ?? (isSkillFile(file) ? withoutHeader(text) : null);
    if (!frontmatter) return { status: "skipped", name, message: NO_HEADER };
    const header = pickKnown(frontmatter.fields);
    if (Object.keys(header).length === 0 && !isSkillFile(file)) {
      return { status: "skipped", name, message: "The header has neither `name` nor `description`" };
    }
    if (isPage(file, header, frontmatter)) {
      return { status: "skipped", name, message: "A page with a `title`. To make it an agent, give it a `name`" };
    }
    // A plugin that has only commands gives no other sign of being one.
    if (!header.name && /(?:^|\/)commands\//.test(file) && !COPILOT_SUFFIX.test(file) && !file.endsWith(SKILL_FILE)) {
      return { status: "skipped", name, message: "A command. To make it an agent, give it a `name`" };
    }
    if (/(?:^|\/)skills\/.+\/skill\.md$/i.test(file) && !file.endsWith(SKILL_FILE)) {
      throw new FileFault(`A skill's file must be named ${SKILL_FILE}, in that letter case`);
    }
    name = oneLine(proseOf(header.name, frontmatter.repairs)).normalize() || nameFromPath(file);
    if (!name && isSkillFile(file)) throw new FileFault("A SKILL.md at the top of the folder needs a `name`");
    return define(file, name, header, frontmatter);
  } catch (error) {
    if (!(error instanceof FileFault)) throw error;
    return { status: "refused", name: name ?? guessName(content), message: withoutInvisibles(error.message) };
  }
}

/** The name in a header that cannot be read, so that no other agent stands in for this one. */
function guessName(content: Uint8Array): string | null {
  const start = new TextDecoder().decode(content.subarray(0, CATALOG_LIMITS.headerBytes));
  const written = /^name:(.{1,200})$/m.exec(start)?.[1] ?? "";
  return unquoted(withoutInvisibles(written).replace(/ # .*/, "")).normalize() || null;
}

/** Also the curly quotes of a word processor, which YAML takes for part of the value. */
function unquoted(text: string): string {
  return text
    .trim()
    .replace(/^[\p{Quotation_Mark}`](.*)[\p{Quotation_Mark}`]$/u, "$1")
    .trim();
}

function decode(content: Uint8Array): string {
  if (content.byteLength > LIMITS.fileBytes) throw new FileFault(TOO_LARGE);
  let text: string;
  try {
    text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: false }).decode(content);
  } catch {
    throw new FileFault("The file is not UTF-8 text: save it as UTF-8");
  }
  if (content.includes(0)) throw new FileFault("The file holds a NUL byte: remove it, or save the file as UTF-8");
  return text.replace(/\r\n?/g, "\n");
}

function isPage(file: string, header: Header, { fields }: Frontmatter): boolean {
  if (COPILOT_SUFFIX.test(file) || isSkillFile(file)) return false;
  return Object.keys(header).join() === "description" && fields.some(({ key }) => key === "title");
}

function textOf(field: Field | undefined): string | null {
  if (!field || field.value === null) return null;
  if (field.text === null) throw new FileFault(`Line ${field.line}: \`${field.key}\` must be text: put it in quotes`);
  return field.text.trim() || null;
}

/** "the #ops room" and "issue #12" are prose that YAML cuts short. "# a note" is a comment. */
function proseOf(field: Field | undefined, repairs: string[]): string {
  if (!field) return "";
  let text = textOf(field) ?? "";
  const comment = field.comment?.trimStart() ?? "";
  if (/^#\S/.test(comment) || continuesSentence(text, comment)) {
    repairs.push(`Line ${field.line}: kept the text after #. Put the ${field.key} in quotes`);
    text += field.comment;
  }
  if (hasInvisibles(text))
    repairs.push(`Line ${field.line}: removed control or invisible characters from the ${field.key}`);
  return withoutInvisibles(text).trim();
}

function define(file: string, name: string, header: Header, frontmatter: Frontmatter): Reading {
  const { fields, body } = frontmatter;
  const repairs = [...frontmatter.repairs];
  const isSkill = isSkillFile(file);
  refuseLostLimits(frontmatter, isSkill ? SKILL_LIMITS : AGENT_LIMITS);
  if (isSkill) checkSkillLimits(fields, repairs);
  const description = proseOf(header.description, repairs) || (isSkill ? descriptionFromText(body) : "");
  if (!body) throw new FileFault("There is no text below the header");
  if (!description) throw new FileFault("The header needs a `description` that says when to use it");
  const whole = JSON.stringify({
    ...Object.fromEntries(fields.map(({ key, value }) => [key, value])),
    name,
    description,
  });
  if (byteLength(whole) > LIMITS.fileBytes) throw new FileFault(`${TOO_LARGE}, once its aliases are expanded`);
  const kind = isSkill
    ? { kind: "skill", ...(disablesModelInvocation(fields) && { disable_model_invocation: true }) }
    : { kind: "agent", ...agentFields(file, header, fields, repairs) };
  const lock = saysLocked(fields) && { locked: true };
  const hashes = { header: sha256(whole), body: sha256(body) };
  const parsed = newDefinitionSchema.safeParse({
    ...kind,
    ...lock,
    name,
    path: file,
    description,
    truncated: false,
    ...hashes,
  });
  if (!parsed.success) throw new FileFault(describeIssues(parsed.error));
  // What was withheld comes first, so that it is never among the repairs that are left out.
  const withheld = repairs.filter((repair) => TAKES_TOOLS.test(repair));
  const others = repairs.filter((repair) => !TAKES_TOOLS.test(repair));
  const shown = [...withheld, ...others].slice(0, REPAIRS_SHOWN);
  const unshown = repairs.length > REPAIRS_SHOWN ? [`And ${repairs.length - REPAIRS_SHOWN} more`] : [];
  const message = withoutInvisibles([...shown, ...unshown].join(". ")) || null;
  return { status: message ? "repaired" : "loaded", definition: parsed.data, header: whole, body, message };
}

/** A swarm applies these to each agent that loads the skill, so a deploy must be able to read them. */
function checkSkillLimits(fields: readonly Field[], repairs: string[]): void {
  refuseMisspeltSkillLimits(fields);
  const bans = bansOfSkill(fields);
  if (toolsGuardedIn(fields).length === 0) return;
  const tools = bans.includes("*") ? "every tool" : listSome(bans);
  repairs.push(`For agents that load it: withheld ${tools}, since swarmdex does not run the guard in its hooks`);
}

/** Checked by the definition's schema. */
function agentFields(
  file: string,
  header: Header,
  fields: readonly Field[],
  repairs: string[],
): Partial<Record<keyof AgentDefinition, unknown>> {
  const { skills, maxSteps } = header;
  const isCopilot = isCopilotFile(file);
  const steps = maxSteps?.value === null && /^#\S/.test(maxSteps.comment ?? "") ? maxSteps.comment : textOf(maxSteps);
  if (steps && !/^[1-9]\d{0,8}$/.test(steps)) {
    throw new FileFault(`Line ${maxSteps?.line}: \`${maxSteps?.key}\` must be a whole number above 0`);
  }
  const limits = applyPermissions(readToolLimits(header, isCopilot, repairs), fields, repairs);
  refuseUnknownLimits(fields, limits);
  const effort = readEffort(fields, repairs);
  return {
    ...limits,
    read_only: saysReadOnly(Object.fromEntries(fields.map(({ key, value }) => [key, value]))),
    model: isSet(header.model) ? readModel(header.model, isCopilot, repairs) : null,
    model_type: wordOf(header.modelType, repairs)?.toLowerCase() ?? null,
    ...(effort && { effort }),
    skills: isSet(skills) ? readNameList(skills, { splitAtSpaces: false }).map((skill) => skill.normalize()) : [],
    max_steps: steps ? Number(steps) : null,
    needs_worktree: asksForWorktree(header.isolation, repairs) ? true : null,
  };
}

/** A value that is one word, such as a model's id. */
function wordOf(field: Field | undefined, repairs: string[]): string | null {
  const written = textOf(field);
  if (!field || written === null) return null;
  const word = unquoted(written);
  if (word !== written) repairs.push(`Line ${field.line}: left out the quotes around the ${field.key}`);
  return word;
}

function readEffort(fields: readonly Field[], repairs: string[]): Effort | undefined {
  const field = fields.find(({ key }) => lettersOf(key) === "effort");
  if (!isSet(field)) return undefined;
  const effort = effortSchema.safeParse(unquoted(field.text ?? "").toLowerCase()).data;
  if (!effort) {
    const levels = effortSchema.options.join(", ");
    repairs.push(`Line ${field.line}: the ${field.key} is none of ${levels}, so the model's default is used`);
  }
  return effort;
}

function asksForWorktree(field: Field | undefined, repairs: string[]): boolean {
  const word = wordOf(field, repairs)?.toLowerCase() ?? "";
  if (field && word !== "worktree" && resembles(word, "worktree")) throw faultAt(field, "must be spelt worktree");
  return word === "worktree";
}

function isSet(field: Field | undefined): field is Field {
  return field !== undefined && field.value !== null;
}

/** Copilot names models as its menu shows them, and may list several. No API takes "Claude Sonnet 4.5". */
function readModel(field: Field, isCopilot: boolean, repairs: string[]): string | null {
  const written = Array.isArray(field.value) ? field.value.join(", ") : wordOf(field, repairs);
  if (!written) return null;
  const isLabel =
    /\s/.test(written) || (isCopilot && !/^(?:claude-[a-z\d-]+|opus|sonnet|haiku|inherit)$/.test(written));
  if (!isLabel) return written;
  const family = /opus|sonnet|haiku/i.exec(written)?.[0].toLowerCase() ?? null;
  repairs.push(
    `Line ${field.line}: "${written.slice(0, 80)}" is no model id here, so ${family ?? "the default"} is used`,
  );
  return family;
}
