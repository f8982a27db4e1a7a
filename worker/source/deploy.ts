// Runs the command's own deploy, or its dry run, on the copies and straight into the catalog.
import { type DeployReport, type DeployTarget, deployFolder } from "../../formats/folder/deploy.ts";
import { addFolderPatches, type Deployed, templatesOf } from "../../formats/folder/dry-run.ts";
import type { FileSource } from "../../formats/folder/file-source.ts";
import { type Release, releaseSchema, selectionOf } from "../../schema/catalog/catalog.ts";
import { findText } from "../catalog/contents.ts";
import { entriesOf } from "../catalog/manifest.ts";
import { freshPointers } from "../catalog/pointers.ts";
import { publish, rehearse } from "../catalog/publish.ts";
import { findMissingFolders, listSkillFiles, readSkillFile, storeFolders } from "../catalog/skill-files.ts";
import { findMissingTexts, makePack, storePack } from "../catalog/texts.ts";
import { layersOf, skillRefIn, versionOf } from "../catalog/view.ts";
import type { Env } from "../env.ts";
import { withSchedulesFollowing } from "../triggers/access.ts";
import { openCommitFolder } from "./commit-folder.ts";
import { loadTokenCounter } from "./tokenizer.ts";
import { folderOf, isStillConnected, updateConnection, type Work } from "./work.ts";

/** Each takes up to five of a call's queries to D1, and a write to KV. */
const PACKS_PER_STEP = 8;

/** Ends a step before its deploy is done. What it uploaded stays, so the next one goes on from there. */
class Unfinished extends Error {}

/** `null` if it takes another step. Only the branch's job publishes: a pull request's is always a dry run. */
export async function deployCopies(work: Work, commit: string): Promise<DeployReport | null> {
  const { job } = work;
  const source = openCommitFolder(folderOf(work, commit));
  const options = { dryRun: job.pull !== null, replace: job.replace, commitOf: async () => commit };
  try {
    return await deployFolder(targetFor(work, source), source, await loadTokenCounter(), options);
  } catch (error) {
    if (error instanceof Unfinished) return null;
    throw error;
  }
}

function targetFor(work: Work, source: FileSource): DeployTarget {
  const { env, job, connection } = work;
  const { layer } = job;
  let packs = 0;
  return {
    layer,
    missingTexts: (hashes) => findMissingTexts(env, hashes),
    missingFolders: (ids) => findMissingFolders(env, ids),
    async uploadTexts(texts) {
      if (++packs > PACKS_PER_STEP) throw new Unfinished();
      await storePack(env, await makePack(texts));
    },
    uploadFolders: (folders) => storeFolders(env, folders),
    version: async () => versionOf(await freshPointers(env, layersOf(selectionOf(layer)))),
    async publish(given) {
      const release = asSent(given);
      const publication = await withSchedulesFollowing(env, () => {
        if (!isStillConnected(work)) throw new Unfinished();
        return publish(env, layer, release, `${connection.forge}:${connection.repository}`);
      });
      const { withheld, kept, layer_version } = publication;
      if (withheld.length === 0 && kept.length === 0) updateConnection(work, { own_version: layer_version });
      return publication;
    },
    async rehearse(given, skillFiles) {
      const release = asSent(given);
      const publication = await rehearse(env, layer, release, templatesOf(source, release));
      // Anyone can open a pull request from a fork, and must not learn by it what the layer has from elsewhere.
      if (job.is_fork && publication.layer_version !== connection.own_version) {
        const withheld = publication.withheld.map(({ code }) => ({ code, message: code }));
        return { ...publication, changes: [], kept: [], withheld };
      }
      await addFolderPatches(publication.changes, await deployedIn(env, layer), { source, release, skillFiles });
      return publication;
    },
  };
}

/** As a deploy's route reads it. That orders the keys, which a version's hash depends on. */
function asSent(release: Release): Release {
  return releaseSchema.parse(release);
}

async function deployedIn(env: Env, layer: string): Promise<Deployed> {
  const [pointer] = await freshPointers(env, [layer]);
  const entries = await entriesOf(env, pointer?.manifest ?? null);
  return {
    text: async (hash) => (await findText(env, hash)) ?? null,
    files: (name) => listSkillFiles(env, skillRefIn(entries, name)),
    file: (name, path) => readSkillFile(env, skillRefIn(entries, name), path),
  };
}
