// Gathers a repository's own instructions for agents, such as CLAUDE.md, wherever its files are read from.
import { formatBytes } from "../limits.ts";
import { byteLength, cutText, listSome } from "../text.ts";
import { bannedPaths, parsePath } from "../tool-rules/paths.ts";
import { parseBan, READING_TOOLS } from "../tool-rules/rule.ts";

export const GENERAL_GUIDE_BYTES = 256 * 1024;
/** Less, since every request pays for them and most concern folders that the subtask never enters. */
const SCOPED_GUIDE_BYTES = 64 * 1024;
const MOST_GUIDE_FILES = 200;
const MOST_NAMED_FILES = 200;
const MAX_IMPORT_DEPTH = 5;

const GUIDE_LIMITS =
  `${formatBytes(GENERAL_GUIDE_BYTES)} for the whole repository, ` +
  `${formatBytes(SCOPED_GUIDE_BYTES)} for parts of it, and ${MOST_GUIDE_FILES} files`;

/** Where an agent program looks for instructions, in the top folder and in any other. */
export interface GuideNames {
  files: readonly string[];
  /** Each Markdown file under this folder is one. */
  rulesFolder?: string;
}

export const CLAUDE_GUIDES: GuideNames = { files: [".claude/CLAUDE.md", "CLAUDE.md"], rulesFolder: ".claude/rules" };
export const CODEX_GUIDES: GuideNames = { files: ["AGENTS.md"] };

export interface GuideFile {
  path: string;
  text: string;
  /** The files that it is about, in words, unless it is about all. */
  scope?: string | undefined;
}

export interface Guides {
  guides: GuideFile[];
  /** The paths that were left out because they may not be read. */
  banned: string[];
  /** The paths that were cut or left out at a limit. */
  overLimit: string[];
}

/** All paths start at the repository's top. */
export interface GuideSource {
  /** Where the file is once links are followed, or `null` if the repository has no such file. */
  locate(path: string): Promise<string | null>;
  /** `null` if it cannot be had as text. */
  read(path: string): Promise<string | null>;
  mayRead(path: string): boolean;
}

export interface FoundGuide {
  path: string;
  /** The folder that it is about, with its last slash. Empty at the top. */
  folder: string;
  isRule: boolean;
}

/** Whether the bans on paths leave a path readable. Those on a whole tool do not hide a repository's instructions. */
export function unbannedPaths(bans: readonly string[]): (path: string) => boolean {
  const pathBans = bans.flatMap(parseBan).filter(({ tool }) => READING_TOOLS.includes(tool));
  // A ban whose path cannot be read may have meant any file.
  if (pathBans.some((ban) => ban.widenedFrom)) return () => false;
  const tests = pathBans.filter(({ scope }) => scope !== "").map(({ scope }) => bannedPaths(scope));
  return (path) => !tests.some((isBanned) => isBanned(parsePath(path)));
}

/** The instruction files among `paths`, from the top folder down. */
export function findGuides(paths: Iterable<string>, names: GuideNames): FoundGuide[] {
  const found = [...new Set(paths)].sort().flatMap((path) => asGuide(path, names) ?? []);
  const depth = ({ folder }: FoundGuide): number => folder.split("/").length;
  return found.sort((a, b) => depth(a) - depth(b) || Number(a.isRule) - Number(b.isRule));
}

function asGuide(path: string, { files, rulesFolder }: GuideNames): FoundGuide | null {
  const rooted = `/${path}`;
  // A package's instructions are for those who work on that package.
  if (rooted.includes("/node_modules/")) return null;
  const rulesAt = rulesFolder ? rooted.indexOf(`/${rulesFolder}/`) : -1;
  if (rulesAt >= 0 && path.endsWith(".md")) return { path, folder: path.slice(0, rulesAt), isRule: true };
  const name = files.find((each) => rooted.endsWith(`/${each}`));
  return name ? { path, folder: path.slice(0, -name.length), isRule: false } : null;
}

/** Reads the files and those that they `@import`, within the limits. */
export async function gatherGuides(found: readonly FoundGuide[], source: GuideSource): Promise<Guides> {
  const guides: GuideFile[] = [];
  const banned = new Set<string>();
  const overLimit = new Set<string>();
  const roomBytes = { general: GENERAL_GUIDE_BYTES, scoped: SCOPED_GUIDE_BYTES };
  const given = new Set<string>();
  const keyOf = (file: string, scope?: string): string => JSON.stringify([file, scope]);
  let filesRead = 0;

  for (const guide of found) {
    let scope: string | undefined;
    const queue = [{ path: guide.path, depth: 0 }];
    for (const { path, depth } of queue) {
      const file = await source.locate(path);
      if (!file || given.has(keyOf(file)) || given.has(keyOf(file, scope))) continue;
      if (!source.mayRead(path) || !source.mayRead(file)) {
        banned.add(path);
        continue;
      }
      filesRead += 1;
      const whole = filesRead <= MOST_GUIDE_FILES ? await source.read(file) : null;
      if (depth === 0) scope = scopeOf(guide, whole ?? "");
      given.add(keyOf(file, scope));

      const share = scope ? "scoped" : "general";
      const fits = whole !== null && byteLength(whole) <= roomBytes[share];
      if (!fits) overLimit.add(path);
      // One long file about one folder must not take the room of all the others.
      if (whole === null || (!fits && (scope || roomBytes[share] <= 0))) continue;
      const text = fits ? whole : cutText(whole, roomBytes[share]);
      roomBytes[share] -= byteLength(whole);
      if (text.trim()) guides.push({ path, text, scope });

      if (depth === MAX_IMPORT_DEPTH) continue;
      for (const imported of importsOf(file, text)) queue.push({ path: imported, depth: depth + 1 });
    }
  }
  return { guides, banned: [...banned], overLimit: [...overLimit] };
}

const HEADER = /^\uFEFF?---[ \t]*\r?\n([\s\S]*?)\n---/;

/** A rule's header stays in its text, so the agent reads the globs as their author wrote them. */
function scopeOf({ path, folder, isRule }: FoundGuide, text: string): string | undefined {
  const under = folder ? ` under ${JSON.stringify(folder)}` : "";
  const hasPaths = isRule && /^paths\s*:/m.test(HEADER.exec(text)?.[1] ?? "");
  if (hasPaths) return `files${under} that match \`paths\` in the header of ${JSON.stringify(path)}`;
  return folder ? `files${under}` : undefined;
}

const CODE = /```[\s\S]*?```|~~~[\s\S]*?~~~|`[^`\n]*`/g;
const IMPORT = /(?<!\S)@((?:\\ |[^\s#]){1,1024})/g;

/** "See @docs/style.md." ends a sentence, so a name is also tried without its last punctuation mark. */
function importsOf(file: string, markdown: string): Set<string> {
  const names = [...markdown.replace(CODE, " ").matchAll(IMPORT)].map(([, name = ""]) => name.replaceAll("\\ ", " "));
  const spellings = names.flatMap((name) => [name, name.replace(/[.,;:!?)]$/, "")]);
  return new Set(spellings.flatMap((name) => pathFrom(file, name) ?? []));
}

/** The path that `name` means in `file`, or `null` if it is outside the repository. */
function pathFrom(file: string, name: string): string | null {
  if (name.startsWith("/")) return null;
  const parts = file.split("/").slice(0, -1);
  for (const part of name.split("/")) {
    if (part === ".." && parts.length === 0) return null;
    if (part === "..") parts.pop();
    else if (part !== "" && part !== ".") parts.push(part);
  }
  return parts.join("/");
}

/** The paragraphs of a system prompt. */
export function guideParagraphs(guides: readonly GuideFile[], overLimit: readonly string[]): string[] {
  const paragraphs = guides.flatMap(({ path, text, scope }) => [
    `# The repository's instructions in ${JSON.stringify(path)}`,
    ...(scope ? [`These apply only to ${scope}.`] : []),
    text,
  ]);
  if (overLimit.length === 0) return paragraphs;
  const names = overLimit.map((path) => JSON.stringify(path));
  return [
    ...paragraphs,
    "# More of the repository's instructions",
    `These files are cut or left out above, since the limit is ${GUIDE_LIMITS}. Read those that concern your work:`,
    listSome(names, MOST_NAMED_FILES),
  ];
}

/** Lines for the attempt's log about what the agent was not given. */
export function describeMissingGuides({ banned, overLimit }: Guides): string[] {
  const lines = banned.map((path) => `Withheld: the instructions in ${path} (reading that path is banned)`);
  if (overLimit.length === 0) return lines;
  return [...lines, `Cut or left out: the instructions in ${listSome(overLimit, 20)} (the limit is ${GUIDE_LIMITS})`];
}
