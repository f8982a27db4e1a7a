// A deploy of a folder, the same from the command and from a push.
import type { Definition, Publication, Release } from "../../schema/catalog/catalog.ts";
import type { Review } from "../../schema/catalog/changes.ts";
import type { TokenCounter } from "../tokenizer/token-counter.ts";
import { type FileSource, FolderError } from "./file-source.ts";
import { addNote, type FileReport, readFolder, type SkillFiles } from "./read-folder.ts";
import { prepareRelease } from "./release.ts";
import { describeEmpty } from "./report.ts";
import { type TextStore, upload } from "./upload.ts";

/** The layer that a deploy replaces. */
export interface DeployTarget extends TextStore {
  layer: string;
  /** The catalog as a reader who selects the layer now sees it. */
  version(): Promise<string>;
  /** A withheld deploy is an answer, not an error. */
  publish(release: Release): Promise<Publication>;
  /** What `publish` would answer, with the diffs. It stores nothing. */
  rehearse(release: Release, skillFiles: SkillFiles): Promise<Publication>;
}

export interface FolderDeployOptions {
  /** Publish nothing if a file is refused. */
  strict?: boolean;
  /** Let a folder without definitions empty the layer. */
  allowEmpty?: boolean;
  /** Allow removing most of the layer, or bringing back a version that was rolled back. */
  replace?: boolean;
  /** Report what would change, with its diff, and store nothing. */
  dryRun?: boolean;
  /** For the agents that come with a Worker's deploy. */
  seed?: Release["seed"];
  /** Read only these subfolders. */
  folders?: readonly string[];
  /** The commit that holds just these definitions, if one does. */
  commitOf(definitions: readonly Definition[]): Promise<string | null>;
}

export interface DeployReport {
  /** The catalog as a reader who selects this layer now sees it. */
  version: string;
  layer: string;
  /** In a dry run, what the outcome would be. */
  outcome: "published" | "unchanged" | "withheld";
  commit: string | null;
  files: FileReport[];
  dry_run: boolean;
  /** If the deploy is withheld, what it would have changed. */
  changes: Review["changes"];
  withheld: Review["withheld"];
}

/** Replaces a layer with `source`. Refused files are reported, not thrown. */
export async function deployFolder(
  target: DeployTarget,
  source: FileSource,
  tokensIn: TokenCounter,
  options: FolderDeployOptions,
): Promise<DeployReport> {
  const { layer } = target;
  const { files, definitions, unread, skillFiles } = readFolder(source, options.folders);
  const refused = files.filter(({ status }) => status === "refused");
  const wouldWipe = definitions.length === 0 && !options.allowEmpty;
  if (wouldWipe && refused.length === 0)
    throw new FolderError(
      `${describeEmpty(source.label, files)}. Nothing was deployed. To empty ${layer}, deploy with --allow-empty`,
    );
  const commit = await options.commitOf(definitions);
  const report = { layer, commit, files, dry_run: options.dryRun ?? false };
  if (wouldWipe || (options.strict && refused.length > 0)) {
    return {
      version: await target.version(),
      outcome: "withheld",
      ...report,
      changes: [],
      withheld: [{ code: "refused", message: "A file was refused" }],
    };
  }
  // Before the first request: the server would close a connection that idled through this.
  const { seed, replace, strict } = options;
  const release = { ...prepareRelease(source, unread, definitions, tokensIn), commit, seed, replace, strict };
  if (!options.dryRun) await upload(target, source, definitions, skillFiles);
  const publication = await (options.dryRun ? target.rehearse(release, skillFiles) : target.publish(release));
  noteRemarks(files, publication);
  const { version, changed, kept, changes, withheld } = publication;
  const keptAt = new Map(kept.map(({ path, name }) => [path, name]));
  const keptNames = new Set(kept.map(({ name }) => name));
  for (const row of unread) {
    const name = keptAt.get(row.path) ?? row.name;
    if (name && keptNames.has(name)) addNote(row, `The last good "${name}" stays`);
  }
  const outcome = changed ? "published" : "unchanged";
  return { version, outcome: withheld.length > 0 ? "withheld" : outcome, ...report, changes, withheld };
}

/** What only the server can know of a file. */
function noteRemarks(files: readonly FileReport[], { refused, warnings }: Publication): void {
  const refusedPaths = new Set(refused.map(({ path }) => path));
  const remarks = new Map([...refused, ...warnings].map(({ path, message }) => [path, message]));
  for (const row of files) {
    const remark = remarks.get(row.path);
    if (!remark) continue;
    row.status = refusedPaths.has(row.path) ? "refused" : "repaired";
    addNote(row, remark);
  }
}
