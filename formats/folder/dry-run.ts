// The folder's half of a dry run's diffs. Its texts are compared where they lie, so that none has to be uploaded.
import { type Definition, definitionKey, type Release, type SkillDefinition } from "../../schema/catalog/catalog.ts";
import type { Change } from "../../schema/catalog/changes.ts";
import type { SupportingFile } from "../../schema/catalog/skill-files.ts";
import { addPatches } from "../patches.ts";
import type { FileSource } from "./file-source.ts";
import { readAgain, type SkillFiles } from "./read-folder.ts";
import { readFileOfSkill } from "./skill-folder.ts";

/** What the layer holds now. */
export interface Deployed {
  text(hash: string): Promise<string | null>;
  /** `null` if a higher layer's skill of that name is in the way. */
  files(skill: string): Promise<readonly SupportingFile[] | null>;
  file(skill: string, path: string): Promise<Uint8Array>;
}

/** The only texts that a dry run has to be given. */
export function templatesOf(source: FileSource, { definitions }: Release): string[] {
  return definitions.filter(({ kind }) => kind === "template").map((each) => readAgain(source, each).body);
}

export async function addFolderPatches(
  changes: readonly Change[],
  deployed: Deployed,
  { source, release, skillFiles }: { source: FileSource; release: Release; skillFiles: SkillFiles },
): Promise<void> {
  const byKey = new Map(release.definitions.map((definition) => [definitionKey(definition), definition]));
  const local = (key: Pick<Definition, "kind" | "name">): Definition => byKey.get(definitionKey(key)) as Definition;
  const localSkill = (name: string): SkillDefinition => local({ kind: "skill", name }) as SkillDefinition;
  await addPatches(changes, {
    async text(change, hash, side) {
      if (side === "before") return deployed.text(hash);
      const { header, body } = readAgain(source, local(change));
      return hash === local(change).header ? header : body;
    },
    files: async (name, side) =>
      side === "before" ? deployed.files(name) : (skillFiles.get(localSkill(name).folder?.id ?? "") ?? []),
    file: async (name, side, file) =>
      side === "before" ? deployed.file(name, file) : readFileOfSkill(source, localSkill(name), file),
  });
}
