// A job's first step: ask the forge for the newest commit and list its folder. No event is believed about either.
import { FolderError } from "../../formats/folder/file-source.ts";
import { formatCount } from "../../schema/limits.ts";
import type { TreeEntry } from "../forge/forge.ts";
import { isInFolder, USE_THE_COMMAND } from "./commit-folder.ts";
import type { Step } from "./state.ts";
import { labelOf, type Work } from "./work.ts";

/** A forge lists 50 or 100 of a pull request's paths a request. */
const MOST_CHANGED_PATHS = 1000;
/** A listing is held in memory whole. */
const MOST_ENTRIES = 50_000;

export async function listBranch(work: Work): Promise<Step> {
  const commit = await headOf(work);
  // From here on a failure belongs to the commit, which gets a status for it.
  work.job.commit = commit;
  const entries = await listFolder(work, commit);
  if (!entries) throw new FolderError(`There is no folder ${labelOf(work.connection, commit)}`);
  work.copies.saveListing(work.job, entries);
  return { name: "fetch", singly: [] };
}

/** Lists the branch's folder with the pull request's files laid over it, so that one which is behind reverts nothing. */
export async function listPullRequest(work: Work, number: number): Promise<Step | null> {
  const { repository, connection, job } = work;
  const { state, head, base } = await repository.readPullRequest(number);
  if (state !== "open") return null;
  const touched = base.ref === connection.branch ? await listTouched(work, number) : new Set();
  if (touched.size === 0) {
    return { name: "comment", text: `This pull request no longer changes \`${job.layer}\`.`, onlyEdit: true };
  }
  job.commit = head.sha;
  job.is_fork = head.repo?.full_name.toLowerCase() !== connection.repository.toLowerCase();
  const ours = (await listFolder(work, await headOf(work))) ?? [];
  const theirs = (await listFolder(work, head.sha)) ?? [];
  const untouched = ours.filter(({ path }) => !touched.has(path));
  work.copies.saveListing(job, [...untouched, ...theirs.filter(({ path }) => touched.has(path))]);
  return { name: "fetch", singly: [] };
}

async function headOf({ repository, connection }: Work): Promise<string> {
  const commit = await repository.headOf(connection.branch);
  if (commit) return commit;
  throw new FolderError(`${connection.repository} has no branch ${connection.branch} that swarmdex can see`);
}

async function listFolder({ repository, connection }: Work, commit: string): Promise<TreeEntry[] | null> {
  const tree = await repository.listTree(commit, connection.path);
  // To go on with a part would remove the other agents from the layer.
  if (tree && (tree.truncated || tree.entries.length > MOST_ENTRIES)) {
    throw new FolderError(`${labelOf(connection, commit)} has too many files to list. ${USE_THE_COMMAND}`);
  }
  return tree?.entries ?? null;
}

/** The paths in the folder that the pull request touches. */
async function listTouched({ repository, connection, job }: Work, number: number): Promise<Set<string>> {
  const touched = new Set<string>();
  let seen = 0;
  for await (const path of repository.listChangedPaths(number)) {
    if (isInFolder(connection.path, path)) touched.add(path);
    if (++seen <= MOST_CHANGED_PATHS) continue;
    // Without a commit, the failure is no reason for a first comment.
    job.commit = touched.size > 0 ? (await repository.readPullRequest(number)).head.sha : null;
    throw new FolderError(`The pull request changes more than ${formatCount(MOST_CHANGED_PATHS)} files`);
  }
  return touched;
}
