// Asks the server what a deploy would do, and compares the texts here, so that none has to be uploaded.
import type { Client } from "../../client/client.ts";
import { addFolderPatches, type Deployed, templatesOf } from "../../formats/folder/dry-run.ts";
import type { FileSource } from "../../formats/folder/file-source.ts";
import type { SkillFiles } from "../../formats/folder/read-folder.ts";
import type { Publication, Release } from "../../schema/catalog/catalog.ts";
import { layersToRead } from "./layer.ts";

export async function dryRun(
  client: Client,
  source: FileSource,
  layer: string,
  release: Release,
  skillFiles: SkillFiles,
): Promise<Publication> {
  const publication = await client.previewLayer(layer, { ...release, templates: templatesOf(source, release) });
  const selection = layersToRead(layer);
  const deployed: Deployed = {
    text: (hash) => client.text(hash),
    async files(name) {
      const skill = await client.skill(name, selection);
      return layer.startsWith(skill.source_type) ? skill.files : null;
    },
    file: (name, file) => client.skillBytes(name, file, selection),
  };
  await addFolderPatches(publication.changes, deployed, { source, release, skillFiles });
  return publication;
}
