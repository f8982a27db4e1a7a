import path from "node:path";
import { execa } from "execa";
import type { Client } from "../../client/client.ts";
import { ApiError } from "../../client/errors.ts";
import {
  type DeployReport,
  type DeployTarget,
  deployFolder,
  type FolderDeployOptions,
} from "../../formats/folder/deploy.ts";
import { type Definition, type Publication, publicationSchema } from "../../schema/catalog/catalog.ts";
import { commitSchema } from "../../schema/git.ts";
import { layersToRead, parseLayer } from "./layer.ts";
import { openDirectory } from "./read-directory.ts";
import { tokensIn } from "./tokenizer.ts";

export interface DeployOptions extends Omit<FolderDeployOptions, "commitOf"> {
  /** `project` by default. */
  layer?: string;
  /** For a folder that was taken out of git: its commit, and what messages call it. */
  origin?: { commit: string; label: string };
}

/** Replaces a layer with `dir`. Refused files are reported, not thrown. */
export async function deployDirectory(client: Client, dir: string, options: DeployOptions = {}): Promise<DeployReport> {
  const { origin } = options;
  const layer = parseLayer(options.layer ?? "project");
  const source = openDirectory(dir, { isCommitted: origin !== undefined, label: origin?.label });
  const target: DeployTarget = {
    layer,
    missingTexts: (hashes) => client.missingTexts(hashes),
    missingFolders: (ids) => client.missingFolders(ids),
    uploadTexts: (texts) => client.uploadTexts(texts),
    uploadFolders: (folders) => client.uploadFolders(folders),
    version: async () => (await client.agents({ ...layersToRead(layer), limit: 1 })).version,
    publish: (release) => client.publishLayer(layer, release).catch(reportOfWithheld),
    async rehearse(release, skillFiles) {
      const { dryRun } = await import("./dry-run.ts");
      return dryRun(client, source, layer, release, skillFiles);
    },
  };
  return deployFolder(target, source, tokensIn, {
    ...options,
    commitOf: async (definitions) => origin?.commit ?? cleanCommit(dir, definitions),
  });
}

function reportOfWithheld(error: unknown): Publication {
  if (error instanceof ApiError && error.code === "deploy_withheld") return publicationSchema.parse(error.body);
  throw error;
}

/** HEAD, if `dir` is just as that commit has it. */
async function cleanCommit(dir: string, definitions: readonly Definition[]): Promise<string | null> {
  const git = execa({ cwd: dir, reject: false });
  const skills = definitions.filter(({ kind }) => kind === "skill");
  const skillFolders = skills.map((skill) => `:(literal)${path.posix.dirname(skill.path)}`);
  const [head, ...statuses] = await Promise.all([
    git`git rev-parse --verify HEAD`,
    git`git --no-optional-locks status --porcelain --untracked-files=all --ignored -- ${[":(icase)*.md", "swarms"]}`,
    git`git --no-optional-locks status --porcelain --untracked-files=all -- ${["swarms", ...skillFolders]}`,
  ]);
  return statuses.some(({ failed, stdout }) => failed || stdout)
    ? null
    : (commitSchema.safeParse(head.stdout).data ?? null);
}
