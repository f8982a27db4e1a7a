// All that swarmdex asks of a forge. Each forge implements this in a folder of its own, and registry.ts lists them.
// GitHub's names and payload shapes are the shared vocabulary: another forge translates into them.
import type { ForgeName } from "../../schema/forges.ts";
import type { Payload } from "../../schema/templates/deliveries.ts";
import type { Env } from "../env.ts";

export interface Forge {
  readonly name: ForgeName;
  /** Completes "give swarmdex …", as in "a GitHub token or App". */
  readonly credentialsWanted: string;
  readonly webhook: WebhookFormat;
  readonly writeLimits: WriteLimits;
  /** The most that one call of `readBlobs` or `readTexts` may be given. */
  readonly batchLimits: { files: number; bytes: number };

  hasCredentials(env: Env): boolean;
  /** `owner/name`, if this git URL is on the server whose API the Worker calls. */
  repositoryAt(env: Env, gitUrl: string): string | null;
  /** Writes to repositories with the same account count against the same limits. "" if all do. */
  rateAccount(env: Env, repository: string): string;
  /** Gives an event GitHub's name, action and payload paths. What is in that shape already stays as it is. */
  translateEvent(event: NamedPayload): NamedPayload;
  /** For a forge whose webhooks only hint at some of GitHub's events. */
  readonly impliedEvents?: ImpliedEvents;
  /** Makes no request. */
  open(env: Env, address: RepositoryAddress): ForgeRepository;
}

/** A forge signs the body of a webhook with HMAC-SHA256, and sends that in hex. */
export interface WebhookFormat {
  secretSetting: `SWARMDEX_${Uppercase<ForgeName>}_WEBHOOK_SECRET`;
  signatureHeader: string;
  /** What stands before the hex, such as "sha256=". */
  signaturePrefix: string;
  /** Its value is the name that `translateEvent` is given. */
  eventHeader: string;
  deliveryHeader: string;
}

export interface NamedPayload {
  name: string;
  payload: Payload;
}

interface ImpliedEvents {
  /** The name of the events that a translated event of this name may stand for. */
  nameImpliedBy(name: string): string | null;
  /** Asks the forge. An event comes out the same whichever webhook implies it. */
  list(env: Env, repository: string, event: NamedPayload): Promise<NamedPayload[]>;
}

export interface WriteLimits {
  /** The least time between two writes. */
  gapMs: number;
  /** Mere progress stops early, to leave room for news: starts and outcomes. `null` if the forge sets no limit. */
  perHour: { news: number; progress: number } | null;
}

export interface RepositoryAddress {
  /** `owner/name` */
  repository: string;
  /** The installation of an App, where an event names one. */
  installation: number | null;
}

/** One repository's API. Every failure is a `ForgeError` whose message names the forge. */
export interface ForgeRepository extends PullRequests, Files, Reports {
  /** How many requests have been sent, for a caller that must stay within a Worker's limit on subrequests. */
  readonly requests: number;
  /** Set once an answer says that the rate limit is used up: the time at which it starts afresh. */
  readonly exhaustedUntil: number | null;

  defaultBranch(): Promise<string>;
  permissionOf(login: string): Promise<Permission>;
  /** Throws if the forge refuses a call that an event needs. Changes nothing. */
  tryCredentials(): Promise<void>;
}

/** `unknown` if there is no such user, or the credentials cannot see the repository or the user's team. */
export type Permission = "write" | "read" | "none" | "unknown";

export interface PullRequests {
  readPullRequest(number: number): Promise<PullRequest>;
  /** The start of the diff, cut to `maxBytes`. */
  readDiff(number: number, maxBytes: number): Promise<string>;
  /** Reviews and comments on lines, in any order, without the pending, the dismissed and the resolved. */
  listRemarks(number: number): AsyncIterable<Remark>;
  /** The paths that it touches, with both names of a renamed file. A request is made only as the loop needs it. */
  listChangedPaths(number: number): AsyncIterable<string>;
  /** Those from this branch of the repository itself, closed ones too. */
  findPullRequests(branch: string): Promise<PullRequestSummary[]>;
  openPullRequest(pull: PullRequestText & { head: string; base: string }): Promise<PullRequestSummary>;
  editPullRequest(number: number, text: PullRequestText): Promise<void>;
}

/** As `pull_request` in an event. A template may read whatever else the forge gives. */
export interface PullRequest extends Payload {
  number: number;
  state: string;
  head: PullRequestEnd;
  base: PullRequestEnd;
}

interface PullRequestEnd {
  ref: string;
  sha: string;
  /** `null` once a fork has been deleted. */
  repo: { full_name: string; clone_url: string } | null;
}

export interface PullRequestSummary {
  number: number;
  /** Its page. */
  url: string;
  isOpen: boolean;
  body: string;
}

export interface PullRequestText {
  title: string;
  body: string;
}

/** A review, or a comment on a line. */
export interface Remark {
  /** `null` for a deleted account. */
  user: { login: string } | null;
  /** "NONE" where the forge does not tell. */
  author_association: string;
  body: string;
  /** In ms since the epoch. */
  writtenAt: number;
  about: { verdict: string } | { path: string; line: number | null; isOutdated: boolean };
}

export interface Files {
  /** `null` if there is no such branch. */
  headOf(branch: string): Promise<string | null>;
  /** The commit of `HEAD`, a commit's id, `refs/heads/NAME`, `refs/tags/NAME` or a short name. `null` if there is none. */
  commitOf(ref: string): Promise<string | null>;
  /** Everything below `folder`, which is "" for the whole repository. `null` if the commit has no such folder. */
  listTree(commit: string, folder: string): Promise<Tree | null>;
  /** In one request, by blob id. One that the forge cannot give exactly in a batch is left out: use `readBlob`. */
  readBlobs(commit: string, files: readonly TreeEntry[]): Promise<Map<string, Uint8Array>>;
  /** In one request. */
  readBlob(id: string): Promise<Uint8Array>;
  /** In one request, with no need of a listing. The answers are in the order of `paths`. */
  readTexts(commit: string, paths: readonly string[]): Promise<FileText[]>;
}

export interface Tree {
  /** Files, links and submodules. Folders are not listed. */
  entries: TreeEntry[];
  /** The forge listed only some. */
  truncated: boolean;
}

export interface TreeEntry {
  /** From the top of the repository. */
  path: string;
  /** Git's id of the blob, or a submodule's commit. */
  id: string;
  /** Git's: "100644" or "100755" for a file, "120000" for a link and "160000" for a submodule. */
  mode: string;
  size: number;
}

export type FileText = { text: string } | { text: null; why: "missing" | "binary" | "large" };

export interface Reports {
  /** The comments on an issue or a pull request that changed since a time in ms, oldest first. */
  listComments(issue: number, since: number): AsyncIterable<Comment>;
  /** Whether this is the account that swarmdex writes as. */
  isSelf(author: Author): Promise<boolean>;
  /** Gives the comment's id. */
  postComment(issue: number, body: string): Promise<number>;
  /** `false` if the comment is gone. */
  editComment(id: number, body: string): Promise<boolean>;
  /** The newest status of that name on the commit. */
  readStatus(commit: string, context: string): Promise<Status | null>;
  setStatus(commit: string, status: Status): Promise<void>;
}

export interface Author {
  id: number;
  isBot: boolean;
}

export interface Comment {
  id: number;
  body: string;
  /** `null` for a deleted account. */
  author: Author | null;
}

export interface Status {
  /** Its name. */
  context: string;
  /** "pending", "success", "failure" or "error". A status that another wrote may have another. */
  state: string;
  description: string;
  target_url?: string;
}
