// Sends the server what it lacks of a folder's texts and of its skills' files, reading each such file again.
import { CATALOG_LIMITS, type Definition, type SkillDefinition } from "../../schema/catalog/catalog.ts";
import { SKILL_LIMITS, type UploadedFile } from "../../schema/catalog/skill-files.ts";
import { byteLength } from "../../schema/text.ts";
import { type FileSource, FolderError } from "./file-source.ts";
import { readAgain, type SkillFiles } from "./read-folder.ts";
import { hashOf, partsOf, readFileOfSkill } from "./skill-folder.ts";

const HASHES_PER_QUESTION = 20_000;

/** Where texts and the lists of skills' files are stored. */
export interface TextStore {
  missingTexts(hashes: string[]): Promise<string[]>;
  missingFolders(ids: string[]): Promise<string[]>;
  uploadTexts(texts: string[]): Promise<unknown>;
  uploadFolders(folders: UploadedFile[][]): Promise<unknown>;
}

interface ListedSkill {
  skill: SkillDefinition;
  files: UploadedFile[];
}

export async function upload(
  store: TextStore,
  source: FileSource,
  definitions: readonly Definition[],
  skillFiles: SkillFiles,
): Promise<void> {
  const textIds = definitions.flatMap(({ header, body }) => [header, body]);
  const missing = await findMissing(store, textIds);
  const missingFolders = new Set(skillFiles.size > 0 ? await store.missingFolders([...skillFiles.keys()]) : []);
  const skills = definitions.flatMap((skill): ListedSkill[] => {
    if (skill.kind !== "skill" || !skill.folder || !missingFolders.delete(skill.folder.id)) return [];
    return [{ skill, files: skillFiles.get(skill.folder.id) ?? [] }];
  });
  const partIds = skills.flatMap(({ files }) => files.flatMap(({ parts }) => parts));
  const missingParts = await findMissing(store, partIds);

  // In packs of their own, so that reading a prompt does not bring a picture into the Worker's memory.
  for (const texts of [definitionTexts(source, definitions, missing), fileParts(source, skills, missingParts)]) {
    const packs = inBatches(texts, byteLength, CATALOG_LIMITS.packBytes, CATALOG_LIMITS.packTexts);
    for (const pack of packs) await store.uploadTexts(pack);
  }
  const lists = skills.map(({ files }) => files);
  for (const batch of inBatches(lists, ({ length }) => length, SKILL_LIMITS.filesPerRequest)) {
    await store.uploadFolders(batch);
  }
}

async function findMissing(store: TextStore, hashes: readonly string[]): Promise<Set<string>> {
  const missing = new Set<string>();
  for (const batch of inBatches(new Set(hashes), () => 1, HASHES_PER_QUESTION)) {
    for (const hash of await store.missingTexts(batch)) missing.add(hash);
  }
  return missing;
}

function* definitionTexts(
  source: FileSource,
  definitions: readonly Definition[],
  missing: Set<string>,
): Generator<string> {
  for (const definition of definitions) {
    if (!missing.has(definition.header) && !missing.has(definition.body)) continue;
    const reading = readAgain(source, definition);
    for (const part of ["header", "body"] as const) {
      if (missing.delete(definition[part])) yield reading[part];
    }
  }
}

function* fileParts(source: FileSource, skills: readonly ListedSkill[], missing: Set<string>): Generator<string> {
  for (const { skill, files } of skills) {
    for (const { path, sha256, parts } of files) {
      if (!parts.some((id) => missing.has(id))) continue;
      const bytes = readFileOfSkill(source, skill, path);
      if (hashOf(source.codecs, bytes) !== sha256) {
        throw new FolderError(
          `${path} of "${skill.name}" changed during the deploy. Nothing was published: deploy again`,
        );
      }
      yield* partsOf(source.codecs, bytes).filter((part) => missing.delete(hashOf(source.codecs, part)));
    }
  }
}

export function* inBatches<Item>(
  items: Iterable<Item>,
  sizeOf: (item: Item) => number,
  maxSize: number,
  maxItems: number = Number.POSITIVE_INFINITY,
): Generator<Item[]> {
  let batch: Item[] = [];
  let batchSize = 0;
  for (const item of items) {
    const size = sizeOf(item);
    if (batch.length === maxItems || (batch.length > 0 && batchSize + size > maxSize)) {
      yield batch;
      batch = [];
      batchSize = 0;
    }
    batch.push(item);
    batchSize += size;
  }
  if (batch.length > 0) yield batch;
}
