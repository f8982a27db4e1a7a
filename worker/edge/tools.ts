// Read, Glob and Grep, with the arguments that agents know from Claude Code.
import { zodSchema } from "ai";
import { RE2JS, RE2JSException } from "re2js";
import { z } from "zod";
import type { ToolLimits } from "../../schema/catalog/agent.ts";
import { globTest, UNREADABLE_GLOB } from "../../schema/glob.ts";
import { listSome } from "../../schema/text.ts";
import type { Listing, Snapshot } from "../forge/snapshot.ts";
import { type PathTest, reachOf, TOOL_NAMES, type ToolName } from "./reach.ts";
import { SKILLS_FOLDER } from "./skill-files.ts";
import type { OfferedTool } from "./store.ts";

const ANSWER_CHARACTERS = 48_000;
const LINE_CHARACTERS = 2000;
const MATCH_CHARACTERS = 300;
const READ_LINES = 2000;
const MOST_PATHS = 500;
const MOST_MATCHES = 200;
const GREP_FILES = 1000;
const GREP_BYTES = 4_000_000;
const GREP_FILE_BYTES = 500_000;
const FILES_PER_REQUEST = 100;
const PARTLY_LISTED = "[Partial: the repository is so large that its forge listed only some of its files.]";
const UNREADABLE = { missing: "is not a file of this commit", binary: "is binary", large: "is too large to read" };

const pathSchema = z
  .string()
  .max(1000)
  .describe("From the repository's root, or the absolute path in a skill's folder");
const globSchema = z
  .string()
  .min(1)
  .max(200, { abort: true })
  .refine((glob) => globTest(glob) !== null, UNREADABLE_GLOB);
const readSchema = z.object({
  file_path: pathSchema,
  offset: z.int().min(0).optional().describe("The first line, counted from 1"),
  limit: z.int().min(1).optional().describe("How many lines"),
});
const findSchema = z.object({ pattern: globSchema, path: pathSchema.optional() });
const grepSchema = z.object({
  pattern: z.string().min(1).max(500).describe("An RE2 regular expression, matched against each line"),
  path: pathSchema.optional(),
  glob: globSchema.optional().describe("Such as *.ts or src/**/*.{js,jsx}"),
  "-i": z.boolean().optional().describe("Ignore case"),
});

type Tree = Pick<Snapshot, "list" | "read">;

interface Trees {
  repository: Tree | null;
  skills: Tree | null;
}

interface Tool {
  description: string;
  inputSchema: z.ZodType;
  run(input: unknown, tree: Tree, reach: PathTest): Promise<string>;
}

const TOOLS: Record<ToolName, Tool> = {
  Read: { description: "Reads a text file, with line numbers.", inputSchema: readSchema, run: read },
  Glob: { description: "Lists the files that match a glob, such as src/**/*.ts.", inputSchema: findSchema, run: find },
  Grep: {
    description: `Finds lines in up to ${GREP_FILES} files a call, and says so if it left some out.`,
    inputSchema: grepSchema,
    run: grep,
  },
};

export function offeredTools(limits: ToolLimits): Promise<OfferedTool[]> {
  const offers = TOOL_NAMES.filter((name) => reachOf(limits, name)).map(async (name) => {
    const { description, inputSchema } = TOOLS[name];
    return { name, description, schema: await zodSchema(inputSchema).jsonSchema };
  });
  return Promise.all(offers);
}

/** A mistake of the model's is answered in words. Only a failure to reach the files is thrown. */
export async function runTool(name: string, given: unknown, trees: Trees, limits: ToolLimits): Promise<string> {
  const known = TOOL_NAMES.find((each) => each === name);
  const reach = known && reachOf(limits, known);
  if (!known || !reach) return `Error: you do not have the tool ${name}`;
  const { data: input, error: mistake } = TOOLS[known].inputSchema.safeParse(given);
  if (mistake) return `Error: ${z.prettifyError(mistake)}`;
  const isInSkills = trees.skills !== null && (trees.repository === null || namesSkillsFolder(known, input));
  const tree = isInSkills ? trees.skills : trees.repository;
  if (!tree) return "Error: there are no files to read";
  try {
    // Limits on paths are about the repository. An agent's skills are part of its instructions.
    return await TOOLS[known].run(input, tree, isInSkills ? () => true : reach);
  } catch (error) {
    if (error instanceof RE2JSException) return `Error: ${error.message}`;
    throw error;
  }
}

const placeSchema = z
  .object({ file_path: z.string(), path: z.string(), glob: z.string(), pattern: z.string() })
  .partial();

function namesSkillsFolder(tool: ToolName, input: unknown): boolean {
  const { file_path, path, glob, pattern } = placeSchema.parse(input);
  const wildcards = tool === "Glob" ? pattern : glob;
  return tidy(file_path || path || wildcards || "").split("/")[0] === SKILLS_FOLDER;
}

function tidy(path: string): string {
  return path
    .split("/")
    .filter((part) => part !== "" && part !== ".")
    .join("/");
}

const linesOf = (text: string): string[] => text.replace(/^\uFEFF|\r?\n$/g, "").split(/\r?\n/);
const shorten = (line: string, most: number): string =>
  line.length > most ? `${line.slice(0, most).toWellFormed()} [line cut]` : line;

/** As many as fit in one answer. */
function fitting(lines: readonly string[]): string[] {
  let room = ANSWER_CHARACTERS;
  return lines.filter((line) => {
    room -= line.length + 1;
    return room >= 0;
  });
}

async function read(input: unknown, tree: Tree, reach: PathTest): Promise<string> {
  const { file_path, offset, limit = READ_LINES } = readSchema.parse(input);
  const path = tidy(file_path);
  if (!path || path.split("/").includes("..")) return 'Error: give a path from the repository\'s root, without ".."';
  if (!reach(path)) return `Error: your tool limits do not allow reading ${path}`;
  const content = (await tree.read([path])).get(path) ?? { text: null, why: "missing" };
  if (content.text === null) return `Error: ${path} ${UNREADABLE[content.why]}`;
  if (content.text === "") return "[The file is empty.]";
  const lines = linesOf(content.text);
  const first = offset || 1;
  const asked = lines.slice(first - 1, first - 1 + Math.min(limit, READ_LINES));
  if (asked.length === 0) return `Error: ${path} ends at line ${lines.length}`;
  const shown = fitting(asked.map((line, index) => `${first + index}\t${shorten(line, LINE_CHARACTERS)}`));
  const next = first + shown.length;
  if (next <= lines.length) shown.push(`[The file has ${lines.length} lines. Go on with offset ${next}.]`);
  return shown.join("\n");
}

function select({ files }: Listing, reach: PathTest, under: string, glob: string): Listing["files"] {
  const folder = tidy(under);
  const matches = globTest(tidy(glob) || "**") ?? (() => false);
  const prefix = folder && `${folder}/`;
  const isChosen = (path: string): boolean =>
    path === folder || (path.startsWith(prefix) && (matches(path.slice(prefix.length)) || matches(path)));
  return files.filter(({ path }) => isChosen(path) && reach(path));
}

async function find(input: unknown, tree: Tree, reach: PathTest): Promise<string> {
  const { pattern, path = "" } = findSchema.parse(input);
  const listing = await tree.list();
  const paths = select(listing, reach, path, pattern).map((file) => file.path);
  const shown = fitting(paths.slice(0, MOST_PATHS));
  if (shown.length < paths.length) shown.push(`[Partial: ${shown.length} of ${paths.length} files. Narrow the glob.]`);
  if (paths.length === 0) shown.push("No files match.");
  return [...shown, ...(listing.truncated ? [PARTLY_LISTED] : [])].join("\n");
}

function withinBudget(files: Listing["files"]): string[] {
  let room = GREP_BYTES;
  const affordable = files.slice(0, GREP_FILES).filter(({ size }) => {
    room -= size;
    return room >= 0;
  });
  return affordable.map(({ path }) => path);
}

async function grep(input: unknown, tree: Tree, reach: PathTest): Promise<string> {
  const { pattern, path = "", glob = "*", "-i": ignoreCase } = grepSchema.parse(input);
  // The built-in engine can take exponential time on a pattern, and nothing could interrupt it.
  const expression = RE2JS.compile(pattern, ignoreCase ? RE2JS.CASE_INSENSITIVE : 0);
  const listing = await tree.list();
  const files = select(listing, reach, path, glob.includes("/") ? glob : `**/${glob}`);
  const large = files.filter(({ size }) => size > GREP_FILE_BYTES).map((file) => file.path);
  const candidates = files.filter(({ size }) => size <= GREP_FILE_BYTES);
  const paths = withinBudget(candidates);
  const matches: string[] = [];
  let searched = 0;
  while (searched < paths.length && matches.length <= MOST_MATCHES) {
    const batch = paths.slice(searched, searched + FILES_PER_REQUEST);
    const contents = await tree.read(batch);
    searched += batch.length;
    for (const name of batch) {
      const content = contents.get(name);
      if (content?.text === null && content.why === "large") large.push(name);
      for (const [index, line] of (content?.text ? linesOf(content.text) : []).entries()) {
        if (matches.length > MOST_MATCHES) break;
        if (expression.matcher(line).find()) matches.push(`${name}:${index + 1}:${shorten(line, MATCH_CHARACTERS)}`);
      }
    }
  }
  const shown = fitting(matches.slice(0, MOST_MATCHES));
  if (shown.length < matches.length) shown.push("[Partial: there are more matches. Narrow the search.]");
  else if (matches.length === 0) shown.push(`No matches. Files searched: ${searched}.`);
  if (searched < candidates.length) {
    const rest = `${candidates[searched]?.path} and those after it were not`;
    shown.push(`[Partial: ${searched} of ${candidates.length} files were searched; ${rest}. Narrow path or glob.]`);
  }
  if (large.length > 0) shown.push(`[Partial: too large to search: ${listSome(large)}]`);
  return [...shown, ...(listing.truncated ? [PARTLY_LISTED] : [])].join("\n");
}
