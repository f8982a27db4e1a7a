// What the source object stores: each layer's connection, and the work that pushes and pull requests have left to do.
import type { SourceBinding, SourceDeploy } from "../../schema/catalog/layer-source.ts";
import type { ForgeName } from "../../schema/forges.ts";
import type { Status } from "../forge/forge.ts";

/** Of all that is in this file, and of the copies of files. */
export const SOURCE_FORMAT = 1;

export interface Connection extends SourceBinding {
  layer: string;
  forge: ForgeName;
  /** New each time that the layer is connected, so that work for an earlier source is dropped. */
  id: string;
  created_by: string;
  created_at: string;
  /** The page that a commit's status links to. */
  page: string | null;
  last_deploy: SourceDeploy | null;
  /** The layer's last version that held nothing but this folder. */
  own_version: string | null;
}

/** The next thing to do. Each is safe to repeat. */
export type Step =
  | { name: "list" }
  /** `singly`: the blobs that a batch did not give exactly, which take a request each. */
  | { name: "fetch"; singly: string[] }
  | { name: "deploy" }
  /** `isOldNews`: the commit was deployed before, and may have its status already. */
  | { name: "status"; status: Status; isOldNews: boolean }
  /** `onlyEdit`: it corrects an earlier comment, and is no reason for a first one. */
  | { name: "comment"; text: string; onlyEdit: boolean }
  /** The branch's job has nothing to do until the branch moves. */
  | { name: "watch" };

/** A deploy of a layer's branch or, with `pull`, the dry run of a pull request. There is at most one of each. */
export interface Job {
  layer: string;
  pull: number | null;
  step: Step;
  /** What is being read, once the forge has named it. */
  commit: string | null;
  is_fork: boolean;
  /** Counts the events that asked for it. */
  asked: number;
  /** What `asked` was when the forge was last asked for the newest commit. */
  answered: number;
  replace: boolean;
  /** The installation of an App, where an event names one. */
  installation: number | null;
  due_at: number;
  /** Of the current step. */
  tries: number;
  /** Why the last try failed. */
  failure?: string;
  asked_at: number;
}

export type JobKey = Pick<Job, "layer" | "pull">;

/** The one comment on a pull request. */
export interface PreviewComment {
  nonce: string;
  id: number | null;
  /** When it was first sent, in case the answer was lost. */
  sent_at: number | null;
  /** The hash of what it says. */
  shown: string | null;
}
