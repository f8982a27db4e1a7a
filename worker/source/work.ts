// What each step of a job is given.
import type { Env } from "../env.ts";
import type { Forge, ForgeRepository } from "../forge/forge.ts";
import type { CommitFolder } from "./commit-folder.ts";
import type { Copies } from "./copies.ts";
import type { Connection, Job } from "./state.ts";
import type { SourceStore } from "./store.ts";

export interface Work {
  env: Env;
  job: Job;
  connection: Connection;
  forge: Forge;
  repository: ForgeRepository;
  store: SourceStore;
  copies: Copies;
}

export function labelOf({ path }: Connection, commit: string): string {
  return `${path || "."} at ${commit.slice(0, 12)}`;
}

/** The folder as the job has listed it. */
export function folderOf({ job, connection, copies }: Work, commit: string): CommitFolder {
  return {
    path: connection.path,
    label: labelOf(connection, commit),
    entries: copies.listing(job),
    readBlob: (id) => copies.read(job.layer, id),
  };
}

/** A step waits for other services, and meanwhile its layer can be disconnected or given another source. */
export function isStillConnected({ store, connection }: Work): boolean {
  return store.connection(connection.layer)?.id === connection.id;
}

export function updateConnection(work: Work, change: Partial<Connection>): void {
  if (isStillConnected(work)) work.store.saveConnection(Object.assign(work.connection, change));
}
