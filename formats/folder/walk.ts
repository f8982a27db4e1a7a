// Finds every file below a folder, and says what its place makes of it: a definition, a skill's file, or neither.

import { SKILL_FILE } from "../../schema/catalog/paths.ts";
import { messageOf } from "../../schema/text.ts";
import { isTemplatePath } from "../template-file.ts";
import { baseName, type FileSource, type FolderEntry, FolderError, joinPath } from "./file-source.ts";

export interface FoundFile {
  file: string;
  /** Why it is no definition. `null` if it may be one. */
  skip: string | null;
  /** The SKILL.md that it goes with, unless it turns out to be a definition. */
  skill: string | null;
}

/** What the folders above say of the files below them. */
type Place = Omit<FoundFile, "file">;

const NEVER_ENTERED = new Set([".git", "node_modules"]);
const CLAUDE_CODES_OWN = new Set(["agent-memory", "agent-memory-local", "output-styles", "rules", "worktrees"]);
const DOCUMENTATION = /^(?:README|CHANGELOG|CONTRIBUTING|LICENSE|CLAUDE|AGENTS)\.md$/;
const BESIDE_A_TOP_SKILL = new Set(["agents", "skills", "swarms"]);
const IN_A_SKILL = "Part of a skill that was not loaded";
const A_LINK = "A symbolic link, which could lead out of the folder: copy the file instead";
const TOOLS_OWN = /^(?:\.DS_Store|\._.*|Thumbs\.db|desktop\.ini|__pycache__|\.venv)$/i;
const HOLDS_SECRETS =
  /^(?:.*\.env|\.env[._-].*|\.envrc|\.dev\.vars.*|\.npmrc|\.netrc|\.pypirc|\.git-credentials|\.ssh|\.aws|settings\.local\.json)$/i;
const EXAMPLE = /[._-](?:example|sample|template)$/i;

/** In order of path. */
export function* walk(
  source: FileSource,
  folder: string,
  above: Place = { skip: null, skill: null },
): Generator<FoundFile> {
  const entries = listFolder(source, folder);
  const names = new Set(entries.map(({ name }) => name));
  const mayBeSkill = above.skip === null || above.skill !== null;
  const isSkill = mayBeSkill && entries.some((entry) => entry.name === SKILL_FILE && entry.type !== "folder");
  const here = isSkill ? { skip: IN_A_SKILL, skill: joinPath(folder, SKILL_FILE) } : above;
  const isTop = folder === "" || names.has(".claude-plugin");
  const isPlugin = [".claude-plugin", "agents", "skills"].some((name) => names.has(name)) || /\.claude$/.test(folder);
  const isClaudeFolder = (baseName(folder) || source.name) === ".claude";
  for (const entry of entries) {
    const file = joinPath(folder, entry.name);
    const leftOut = whyLeaveOut(entry, here);
    if (leftOut) yield { file, skip: leftOut, skill: null };
    else if (file === here.skill) yield { file, skip: null, skill: above.skill };
    else if (entry.type !== "folder") yield { file, skip: here.skip ?? whySkip(entry, file), skill: here.skill };
    else if (isSkill && isTop && BESIDE_A_TOP_SKILL.has(entry.name)) yield* walk(source, file, { ...here, skip: null });
    else {
      const skip = here.skip ?? whySkipFolder(entry.name, isPlugin, isClaudeFolder);
      yield* walk(source, file, { ...here, skip });
    }
  }
}

/** Why it is neither read nor sent with a skill. */
function whyLeaveOut(entry: FolderEntry, { skill }: Place): string | null {
  const { name } = entry;
  if (NEVER_ENTERED.has(name)) return "Not searched";
  if (entry.type === "link") return A_LINK;
  if (entry.type === "other") return "Not a regular file";
  if (skill === null) return null;
  if (HOLDS_SECRETS.test(name) && !EXAMPLE.test(name)) return "Left out of its skill, since it may hold secrets";
  return TOOLS_OWN.test(name) ? "Left out of its skill, since a program made it" : null;
}

function whySkipFolder(name: string, isInPlugin: boolean, isInClaudeFolder: boolean): string | null {
  if (isInClaudeFolder && CLAUDE_CODES_OWN.has(name)) return "Claude Code's own, not an agent";
  if (name === "ISSUE_TEMPLATE") return "An issue template, not an agent";
  return isInPlugin && name === "commands" ? "A command, not an agent" : null;
}

function whySkip({ name }: FolderEntry, file: string): string | null {
  if (isTemplatePath(file)) return null;
  if (!/\.md$/i.test(name)) return "Not a Markdown (.md) file";
  if (name.startsWith(".")) return "A hidden file";
  if (/\.(?:prompt|instructions)\.md$/i.test(name)) return "A Copilot prompt or instructions, not an agent";
  return DOCUMENTATION.test(name) ? "Documentation" : null;
}

/** To go on without a folder would remove its agents from the layer. */
function listFolder(source: FileSource, folder: string): FolderEntry[] {
  try {
    return source.list(folder).toSorted((a, b) => (a.name < b.name ? -1 : 1));
  } catch (error) {
    const location = folder === "" ? source.label : `${folder} in ${source.label}`;
    throw new FolderError(`Cannot read the folder ${location}: ${messageOf(error)}`);
  }
}
