// Reads a folder of agents, skills and templates into definitions, and says what became of each file.

import {
  CATALOG_LIMITS,
  type Definition,
  definitionKey,
  TOO_MANY_DEFINITIONS,
  textsOf,
} from "../../schema/catalog/catalog.ts";
import { isSkillFile, kindFromPath, nameFromPath } from "../../schema/catalog/paths.ts";
import type { UploadedFile } from "../../schema/catalog/skill-files.ts";
import { withoutInvisibles } from "../../schema/catalog/text.ts";
import { LIMITS } from "../../schema/limits.ts";
import { byteLength, cutText, fairShare, listSome, messageOf } from "../../schema/text.ts";
import { type Reading, readAgentFile, TOO_LARGE } from "../agent-file/agent-file.ts";
import { FileFault } from "../agent-file/fields.ts";
import { ONLY_A_PERSON } from "../agent-file/skill-header.ts";
import { describeAbsentAgents, isTemplatePath, readTemplateFile } from "../template-file.ts";
import { type FileSource, FolderError } from "./file-source.ts";
import { AN_LFS_POINTER, isLfsPointer } from "./lfs-pointer.ts";
import { findOriginal } from "./namesakes.ts";
import { readSkillFolder } from "./skill-folder.ts";
import { walk } from "./walk.ts";

export interface FileReport {
  path: string;
  /** `attached`: it goes with a skill. */
  status: Reading["status"] | "attached";
  name: string | null;
  message: string | null;
}

/** The list of each skill's files, by the id of its `folder`. */
export type SkillFiles = Map<string, UploadedFile[]>;

/** Holds no prompts: a layer may be far larger than memory. */
export interface FolderReading {
  files: FileReport[];
  definitions: Definition[];
  /** The refused files whose last good definition should stay: all but the copies of another file. */
  unread: FileReport[];
  skillFiles: SkillFiles;
}

/** A file that defines a name or, if it was refused, was meant to. */
interface Claim {
  name: string;
  row: FileReport;
  definition: Definition | null;
}

const IGNORED = "Left out of its skill, since git ignores it";
const LISTED_DESCRIPTION_BYTES = 16 * 1024;

/** Accounts for every file of `source`, or of its `folders`, in order of path. */
export function readFolder(source: FileSource, folders: readonly string[] = [""]): FolderReading {
  const files: FileReport[] = [];
  const claims = new Map<string, Claim[]>();
  const definedKeys = new Set<string>();
  const rowsBySkill = new Map<string, FileReport[]>();
  for (const found of folders.flatMap((folder) => [...walk(source, folder)])) {
    const { file, skill } = found;
    const isIgnoredSkill = skill && isSkillFile(file) && source.ignored(skill, [file]).has(file);
    const skip = isIgnoredSkill ? IGNORED : found.skip;
    const reading: Reading = skip ? { status: "skipped", name: null, message: skip } : readFileIn(source, file);
    const { row, definition } = summarize(file, reading);
    files.push(row);
    if (row.status === "skipped") {
      if (skill) append(rowsBySkill, skill, row);
      continue;
    }
    const name = row.name ?? nameFromPath(file);
    const key = definitionKey({ kind: kindFromPath(file), name });
    append(claims, key, { name, row, definition });
    if (definition) definedKeys.add(key);
    if (definedKeys.size > LIMITS.layerDefinitions)
      throw new FolderError(`${TOO_MANY_DEFINITIONS}, and ${source.label} has more`);
  }
  const skillFiles: SkillFiles = new Map();
  for (const claim of [...claims.values()].flat()) {
    const rows = rowsBySkill.get(claim.row.path);
    if (rows) attachFiles(source, claim, rows, skillFiles);
  }
  const winners = new Map<string, { definition: Definition; row: FileReport }>();
  const unread: FileReport[] = [];
  for (const [key, namesakes] of claims) {
    const winner = settleName(namesakes);
    if (winner?.definition) winners.set(key, { definition: winner.definition, row: winner.row });
    else for (const { row } of winner ? [winner] : namesakes) unread.push(row);
  }
  for (const { definition, row } of winners.values()) {
    const skills = definition.kind === "agent" ? definition.skills : [];
    const absent = skills.filter((name) => !winners.has(definitionKey({ kind: "skill", name })));
    if (absent.length > 0) addNote(row, `Runs without these skills unless another layer has them: ${listSome(absent)}`);
    const withheld = skills.filter((name) => isManual(winners.get(definitionKey({ kind: "skill", name }))?.definition));
    if (withheld.length > 0)
      addNote(row, `Runs without these skills, which have \`disable-model-invocation\`: ${listSome(withheld)}`);
    if (isManual(definition)) addNote(row, ONLY_A_PERSON);
    for (const file of (definition.kind === "skill" && rowsBySkill.get(row.path)) || []) {
      if (file.message !== IGNORED) Object.assign(file, { status: "attached", message: null });
    }
    const hasAgent = (name: string): boolean => winners.has(definitionKey({ kind: "agent", name }));
    const note = definition.kind === "template" && describeAbsentAgents(readFileIn(source, definition.path), hasAgent);
    if (note) addNote(row, note);
  }
  const definitions = [...winners.values()].map(({ definition }) => definition);
  const sizes = definitions.map(({ description }) => byteLength(description));
  const share = fairShare(sizes, CATALOG_LIMITS.descriptionBytes);
  return { files, unread, skillFiles, definitions: definitions.map((definition) => cutDescription(definition, share)) };
}

function append<Item>(lists: Map<string, Item[]>, key: string, item: Item): void {
  const list = lists.get(key) ?? [];
  list.push(item);
  lists.set(key, list);
}

function isManual(definition: Definition | undefined): boolean {
  return definition?.kind === "skill" && definition.disable_model_invocation === true;
}

/** Gives a skill its `folder`. A skill whose files cannot all go with it is refused, since half of one misleads. */
function attachFiles(source: FileSource, claim: Claim, rows: readonly FileReport[], skillFiles: SkillFiles): void {
  const skill = claim.definition;
  if (skill?.kind !== "skill") return;
  try {
    const found = rows.map((row) => row.path);
    const ignored = source.ignored(skill.path, found);
    for (const row of rows) if (ignored.has(row.path)) row.message = IGNORED;
    const kept = found.filter((file) => !ignored.has(file));
    if (kept.length === 0) return;
    const { folder, files } = readSkillFolder(source, skill, readAgain(source, skill).body, kept);
    skillFiles.set(folder.id, files);
    claim.definition = { ...skill, folder };
  } catch (error) {
    if (!(error instanceof FileFault)) throw error;
    claim.definition = null;
    Object.assign(claim.row, { status: "refused", message: withoutInvisibles(error.message) });
  }
}

/** A slice of a string keeps all of it alive. A clone does not. */
function summarize(file: string, reading: Reading): Omit<Claim, "name"> {
  if (!("definition" in reading)) return { row: structuredClone({ path: file, ...reading }), definition: null };
  const definition = structuredClone(cutDescription(reading.definition, LISTED_DESCRIPTION_BYTES));
  return { row: { path: file, status: reading.status, name: definition.name, message: reading.message }, definition };
}

/** The claim that gets a name, if any does. The rows of the others say why they do not. */
function settleName(namesakes: readonly Claim[]): Claim | undefined {
  const [first, second] = namesakes;
  if (!first || !second) return first;
  const original = findOriginal(
    first.name,
    namesakes.map(({ row }) => row.path),
  );
  const areAllAlike = namesakes.every((claim) => isSameText(claim, first));
  const winner = namesakes.find(({ row }) => row.path === original) ?? (areAllAlike ? first : undefined);
  for (const claim of namesakes) {
    if (claim === winner || !claim.definition) continue;
    const rival = winner ?? (claim === first ? second : first);
    const isCopy = winner !== undefined && isSameText(claim, winner);
    claim.row.status = isCopy ? "skipped" : "refused";
    claim.row.message = isCopy
      ? `A copy of ${rival.row.path}`
      : `${rival.row.path} has the name "${claim.name}" too: rename one, or move it out of the folder`;
  }
  return winner;
}

function isSameText({ definition: a }: Claim, { definition: b }: Claim): boolean {
  return a !== null && b !== null && textsOf(a).join() === textsOf(b).join();
}

/** The texts of a definition, which `readFolder` does not hold. */
export function readAgain(
  source: FileSource,
  { path: file, header, body }: Definition,
): { header: string; body: string } {
  const reading = readFileIn(source, file);
  if ("definition" in reading && reading.definition.header === header && reading.definition.body === body)
    return reading;
  throw new FolderError(`${file} changed during the deploy. Nothing was published: deploy again`);
}

function readFileIn(source: FileSource, file: string): Reading {
  try {
    if (source.stat(file).size > LIMITS.fileBytes) return { status: "refused", name: null, message: TOO_LARGE };
    const bytes = source.read(file);
    if (isLfsPointer(bytes)) return { status: "refused", name: null, message: `The file ${AN_LFS_POINTER}` };
    return (isTemplatePath(file) ? readTemplateFile : readAgentFile)(file, bytes);
  } catch (error) {
    return { status: "refused", name: null, message: `Cannot be read: ${messageOf(error)}` };
  }
}

export function addNote(row: FileReport, note: string): void {
  row.message = row.message ? `${row.message}. ${note}` : note;
}

function cutDescription(definition: Definition, maxBytes: number): Definition {
  const description = cutText(definition.description, maxBytes);
  return description === definition.description ? definition : { ...definition, description, truncated: true };
}
